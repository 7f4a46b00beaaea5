"""The English phrases."""

import datetime as dt

SHARE_OF_FORMS = 0.4
SIDES = {"left": {"side": "left"}, "right": {"side": "right"}, "both": {"side": "bilateral"}}
TYPING_ERRORS = {
    "carcinoma": "carcinmoa",
    "treatment": "treatmnet",
    "margin": "margn",
    "examination": "examinaton",
    "ultrasound": "ultrasond",
    "patient": "patinet",
    "radiotherapy": "radiotherpy",
    "normal": "nromal",
}
# Not strftime, whose month names follow the locale.
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def write_date(date: dt.date) -> str:
    return f"{date.day} {_MONTHS[date.month - 1]} {date.year}"


PHRASES = {
    "name": "[Alice|Beatrice|Clara|Dorothy|Edith|Fiona|Grace|Helen|Irene|Judith|Karen|Louise|Miriam|Nora] "
    "[Example|Sample|Testcase|Placeholder|Mockford|Demoson|Fictive|Madeup]",
    "and": "and",
    "or": "or",
    "decimal_mark": ".",
    "percent": "{n}%",
    "positive": "positive",
    "negative": "negative",
    # Pathology
    "site": "{side} breast",
    "mastectomy": "mastectomy|simple mastectomy|total mastectomy",
    "resection": "wide local excision|lumpectomy|partial mastectomy",
    "kind.dcis": "ductal carcinoma in situ[| (DCIS)]|DCIS",
    "kind.ductal": "invasive ductal carcinoma[| (NST)]|invasive carcinoma of no special type (NST)",
    "kind.lobular": "[invasive|infiltrating] lobular carcinoma",
    "kind.tubular": "invasive tubular carcinoma",
    "kind.mucinous": "invasive mucinous carcinoma",
    "kind.papillary": "invasive papillary carcinoma",
    "kind.cribriform": "invasive cribriform carcinoma",
    "kind.medullary": "invasive medullary carcinoma",
    "kind.unspecified": "invasive carcinoma",
    "kind.fibroadenoma": "fibroadenoma",
    "kind.fibrocystic": "fibrocystic change",
    "kind.adenosis": "sclerosing adenosis",
    "ihc.0": "0|negative (score 0)",
    "ihc.1": "1+|negative (1+)",
    "ihc.2": "2+|equivocal (2+)",
    "ihc.3": "3+|positive (3+)",
    "benign_biopsy": "core biopsy, {side} breast: {finding}. "
    "[No atypia or malignancy|Benign (B2)|There is no evidence of carcinoma].",
    "form.biopsy": "Specimen: [core|needle core] biopsy, {side} breast[|, taken {date}]",
    "form.specimen": "[Procedure|Specimen]: {operation}, {side} breast[|, {date}]",
    "form.type": "[Tumour type|Histological type|Diagnosis]: {kind}",
    "form.grade": "[Histological grade|Nottingham grade|Grade]: {grade}",
    "form.nuclear_grade": "Nuclear grade: {grade}",
    "form.size": "[Invasive tumour size: {mm} mm|Largest invasive diameter (mm): {mm}]",
    "form.dcis_size": "Extent of DCIS: {mm} mm, no invasion",
    "form.fragmented": "Size and margins: not assessable, fragmented specimen",
    "form.complete_response": "Residual carcinoma: none, complete pathological response",
    "form.with_dcis": "Associated DCIS: present",
    "form.vascular_invasion": "Lymphovascular invasion: present",
    "form.no_vascular_invasion": "Lymphovascular invasion: [absent|not identified]",
    "form.margin": "[Closest|Nearest] margin: {mm} mm",
    "form.no_nodes": "Lymph nodes: none submitted",
    "form.sentinel": "Sentinel nodes[| (involved/removed)]: {involved}/{removed}",
    "form.clearance": "[Further|Non-sentinel] nodes from axillary clearance: {involved}/{removed}",
    "form.deposit": "Largest nodal deposit: {mm} mm",
    "form.isolated_cells": "Isolated tumour cells: in one node, {mm} mm",
    "form.stage": "[pTNM|Stage]: {stage}",
    "form.receptors": "ER: {er}, [PR|PgR]: {pr}, [Ki-67|MIB-1 (Ki-67)]: {ki67}",
    "form.her2": "HER2[| IHC]: {score}",
    "form.amplified": "HER2 [ISH|FISH]: amplified",
    "form.not_amplified": "HER2 [ISH|FISH]: not amplified",
    "prose.biopsy": "[core biopsy|ultrasound-guided core biopsy|needle cores] from the {side} breast",
    "prose.specimen": "{operation} of the {side} breast[| on {date}]|{side} {operation} specimen",
    "prose.type": "[sections show|the appearances are those of|histology shows] {kind}",
    "prose.grade": "[the tumour is|it is|histological] grade {grade}",
    "prose.nuclear_grade": "the nuclear grade is {grade}",
    "prose.size": "the invasive [tumour|component] measures {mm} mm[| in greatest dimension]"
    "|the largest invasive focus is {mm} mm across",
    "prose.dcis_size": "the lesion extends over {mm} mm, [without invasion|and no invasion is seen]",
    "prose.fragmented": "the tissue came in fragments, so size and margins cannot be assessed",
    "prose.complete_response": "the tumour bed shows fibrosis only, with no residual carcinoma",
    "prose.with_dcis": "there is [adjacent|associated] DCIS|ductal carcinoma in situ is also present",
    "prose.vascular_invasion": "lymphovascular invasion is [present|seen]",
    "prose.no_vascular_invasion": "no lymphovascular invasion[| is seen]",
    "prose.margin": "the [closest|nearest] margin is {mm} mm|margins are clear by at least {mm} mm",
    "prose.no_nodes": "no lymph nodes were [submitted|removed]",
    "prose.sentinel": "sentinel nodes with metastasis: {involved} of {removed}"
    "|sentinel node biopsy ({involved}/{removed})",
    "prose.clearance": "the axillary clearance holds {removed} further nodes, {involved} of them involved"
    "|further nodes from the axillary clearance ({involved}/{removed})",
    "prose.deposit": "the largest nodal [deposit|metastasis] is {mm} mm",
    "prose.isolated_cells": "one node holds isolated tumour cells only ({mm} mm)",
    "prose.stage": "[stage|pathological stage|TNM] {stage}",
    "prose.receptors": "ER {er}, [PR|PgR] {pr}, Ki-67 {ki67}"
    "|oestrogen receptor {er}, progesterone receptor {pr}, proliferation (Ki-67) {ki67}"
    "|Ki-67 is {ki67}, ER {er} and PR {pr}",
    "prose.her2": "HER2 [|immunohistochemistry |IHC is ]{score}",
    "prose.amplified": "[in situ hybridisation|ISH] shows HER2 amplification",
    "prose.not_amplified": "[in situ hybridisation|ISH] shows no HER2 amplification",
    # Registers
    "procedure.HA1AA": "Mammography",
    "procedure.HAB40": "Partial resection of {side} breast",
    "procedure.HAC20": "Removal of {side} breast",
    "procedure.PJA12": "Sentinel node biopsy of {side} axilla",
    "procedure.PJD42": "Clearance of {side} axilla",
    "procedure.WF002": "Postoperative {side} breast radiotherapy",
    "course": "{drug}: {cycles} cycles",
    "drug.docetaxel": "docetaxel",
    "drug.cef": "CEF",
    "drug.capecitabine": "capecitabine",
    "drug.trastuzumab": "trastuzumab",
    "drug.tamoxifen": "tamoxifen",
    "drug.anastrozole": "anastrozole",
    "drug.letrozole": "letrozole",
    "drug.exemestane": "exemestane",
    "drug.paracetamol": "paracetamol",
    "drug.oxycodone": "oxycodone",
    # Imaging
    "screening": "[screening mammogram|routine breast screening|screening mammography, two views]. "
    "[No suspicious mass or calcification|Both breasts are normal|Nothing to suggest malignancy] "
    "(BI-RADS 1). [Next round in two years|Routine recall|Result sent by letter]",
    "recall": "screening mammogram. A [well-defined|smooth, oval] lesion of {mm} mm in the {side} breast "
    "(BI-RADS 3). Recalled for ultrasound and biopsy",
    "imaging": "mammography and ultrasound[| for a breast symptom| on referral from her GP]|breast imaging",
    "mass": "[an irregular|a spiculated|an ill-defined] mass of {mm} mm in the [upper outer|upper inner|"
    "lower outer] quadrant of the {side} breast (BI-RADS [4|5])"
    "|the {side} breast has a suspicious lesion of about {mm} mm [behind the nipple|laterally]",
    "calcifications": "[pleomorphic|clustered] microcalcifications over {mm} mm in the {side} breast",
    "skin": "the tumour has ulcerated through the skin",
    "axilla": "enlarged, mobile nodes in the axilla on the same side look metastatic",
    "other_breast": "the {side} breast is [normal|unremarkable]|nothing suspicious on the {side}",
    "staging.clear": "[staging CT|CT of the chest, abdomen and pelvis]: "
    "[no distant metastases|no evidence of distant spread (M0)|lungs, liver and bones are clear]",
    "staging.liver": "CT of the body: [several|multiple] liver lesions, typical of metastases",
    "staging.lung": "CT of the body: [several|multiple] nodules in both lungs, typical of metastases",
    "staging.bone": "CT of the body: lytic metastases in the spine and pelvis",
    # Clinic notes
    "referral.cancer": "[breast clinic. A|A] woman of {age} with [newly diagnosed|biopsy-proven] cancer "
    "of the {side} breast|{age}-year-old patient, referred with {side} breast cancer",
    "referral.dcis": "a woman of {age}, referred with DCIS in a biopsy of the {side} breast",
    "referral.bilateral": "a woman of {age} with [tumours in both breasts|bilateral breast disease]",
    "surgery_plan": "[we agreed on|listed for|she consents to] {operation}",
    "work_up": "[the multidisciplinary team will review her|for discussion at the tumour board] after a CT scan",
    "neoadjuvant": "[neoadjuvant chemotherapy is to start|she will have preoperative chemotherapy], "
    "with surgery afterwards",
    "postoperative": "[oncology clinic|postoperative review|seen after surgery]. "
    "[The wound has healed|She has recovered well|A small seroma was drained|Shoulder movement is good]",
    "moved": "she is moving [abroad|to another region], and further treatment will be decided there. "
    "Copies of her notes were given to her",
    "no_adjuvant": "no adjuvant treatment is needed|surgery was sufficient, so follow-up only",
    "plan": "[adjuvant plan:|the team recommends adjuvant|planned postoperative treatment:] {therapies}",
    "plan.chemo": "chemotherapy ({drug})",
    "plan.radio": "radiotherapy",
    "plan.hormonal": "{drug} for five years|endocrine therapy with {drug}",
    "plan.anti_her2": "{drug}|anti-HER2 therapy with {drug}",
    "omitted": "[no indication for|she does not need] adjuvant {therapies}",
    "omitted.chemo": "chemotherapy",
    "omitted.radio": "radiotherapy",
    "omitted.hormonal": "[hormonal|endocrine] therapy",
    "omitted.anti_her2": "[anti-HER2|HER2-directed] therapy",
    "nothing_else": "no other [adjuvant|postoperative] treatment is [needed|indicated]",
    "cancelled.chemo": "the planned chemotherapy [is cancelled|will not go ahead], and no cycle was given",
    "cancelled.radio": "the planned radiotherapy [is cancelled|will not go ahead], and no fraction was given",
    "cancelled.hormonal": "she has not started the prescribed hormonal therapy and will not take it",
    "reason.declined": "she declined it after a long discussion|the patient refuses it and knows the risk",
    "reason.wound_infection": "the reason is a late, deep wound infection",
    "reason.travel": "she finds the daily travel too hard",
    "reason.fear": "she is afraid of the side effects",
    "follow_up": "follow-up visit|routine review|breast clinic follow-up",
    "given.chemo": "adjuvant chemotherapy ({drug}) is complete|after surgery she had {n} cycles of {drug}",
    "given.radio": "[she completed|she received] postoperative radiotherapy[| in {n} fractions]"
    "|radiotherapy was given as planned ({n} fractions)",
    "given.hormonal": "she [takes|continues on|has been taking] {drug}[| daily]",
    "given.anti_her2": "adjuvant {drug} ended after {n} doses|she completed {drug} after surgery",
    "well": "[the scar is soft and there are no lumps|breast examination is normal|mammogram unremarkable]"
    "[|. Next visit in a year]",
    "metastatic": "[biopsy confirms|histology has confirmed] breast cancer metastases in the {site}",
    "spread.liver": "liver",
    "spread.lung": "lungs",
    "spread.bone": "bones",
    "inoperable": "stage {stage}. The breast will not be operated on, and no radiotherapy is planned",
    "hormonal_stopped": "hormonal therapy is stopped",
    "palliative": "[palliative treatment|first-line treatment for metastatic disease] starts with {drug}",
    "response": "oncology review. [The metastases have shrunk|The disease is stable] on treatment",
    "effect.neuropathy": "docetaxel left numbness in her fingertips",
    "effect.neutropenic_fever": "she was admitted once with neutropenic fever during docetaxel",
    "effect.nail_changes": "docetaxel caused nail changes",
    "effect.nausea": "CEF caused nausea",
    "effect.mouth_sores": "she had mouth ulcers during CEF",
    "effect.hand_foot": "capecitabine caused hand-foot syndrome",
    "effect.hot_flushes": "the tablets give her hot flushes",
    "effect.leg_cramps": "the tablets give her leg cramps at night",
    "effect.joint_pain": "the tablets cause joint pain[|, worst in the morning]",
    "effect.insomnia": "the tablets have caused insomnia",
    "effect.skin_redness": "it caused skin redness, now settled",
    "effect.fatigue": "it caused fatigue for some weeks",
    # Everyday facts
    "health_check": "health check[| with the practice nurse]. She has never had breast cancer"
    "|well-woman visit. No breast symptoms, and no cancer in her own history",
    "healthy": "no long-term illnesses|otherwise healthy, with no regular medication",
    "conditions": "[she has|history of|long-term conditions:] {conditions}",
    "condition.hypertension": "hypertension ([ramipril|amlodipine|losartan])",
    "condition.diabetes": "type 2 diabetes (metformin)",
    "condition.hypothyroidism": "hypothyroidism (levothyroxine)",
    "condition.asthma": "asthma (inhaled budesonide)",
    "condition.cholesterol": "high cholesterol ([atorvastatin|simvastatin])",
    "condition.depression": "depression ([escitalopram|venlafaxine])",
    "condition.reflux": "reflux disease (pantoprazole)",
    "allergy.none": "no known allergies|allergies: none",
    "allergy.penicillin": "allergic to penicillin[| (rash)]|penicillin allergy",
    "allergy.sulfa": "allergic to sulfonamides[| (hives)]",
    "allergy.latex": "latex allergy|allergic to latex",
    "allergy.ibuprofen": "allergic to ibuprofen[| (facial swelling)]",
    "allergy.codeine": "allergies: codeine[| (itching)]",
    "allergy.birch": "allergic to birch pollen",
    "smoking.never": "she has never smoked|lifelong non-smoker",
    "smoking.former": "she [stopped|gave up] smoking in {year}|ex-smoker since {year}",
    "smoking.current": "she smokes {n} cigarettes a day|smoker, about {n} a day",
    "occupation": "[occupation|profession]: {job}",
    "job.teacher": "teacher",
    "job.nurse": "nurse",
    "job.accountant": "accountant",
    "job.bus_driver": "bus driver",
    "job.cook": "cook",
    "job.librarian": "librarian",
    "job.farmer": "farmer",
    "job.engineer": "engineer",
    "children": "she has {n} children",
    "no_children": "she has no children",
    "build": "height {cm} cm, weight {kg} kg",
    "mother": "her mother [was diagnosed with|had a mastectomy for] invasive lobular cancer of the {side} "
    "breast in {year}|family history: mother had {side} breast cancer in {year}, later with bone metastases",
    "visit": "GP visit|health centre|seen at the practice|same-day appointment",
    "vitals": "blood pressure {high}/{low}, pulse {pulse}[|, haemoglobin {hb} g/l]"
    "|BP {high}/{low} mmHg, heart rate {pulse} and regular",
    "complaint.back": "low back pain after [lifting|gardening|a long drive], with no radiation to the legs. "
    "Advised to keep active",
    "complaint.knee": "knee pain [on stairs|after a long walk]. The joint is stable and not swollen. "
    "Referred to physiotherapy",
    "complaint.shoulder": "a stiff neck and shoulders for [two|three] weeks. The muscles are tender. "
    "Stretching exercises were shown",
    "complaint.cough": "cough and a runny nose for [five|ten] days. The chest is clear. A viral infection, "
    "so rest and fluids",
    "complaint.sinusitis": "pressure over the cheeks after a cold. Treated as sinusitis with "
    "[doxycycline|saline rinses and a nasal spray]",
    "complaint.cystitis": "burning on passing urine since [yesterday|the weekend], without fever. "
    "Nitrofurantoin for cystitis",
    "complaint.vertigo": "brief spinning on turning in bed. Positional vertigo, which eased with the Epley manoeuvre",
    "complaint.eczema": "dry, itchy patches on the [hands|shins|elbows]. Eczema, for emollient and "
    "hydrocortisone cream",
    "complaint.sleep": "she wakes early and feels tired by day. We went through sleep habits, and she will "
    "try melatonin",
    "complaint.ankle": "twisted her ankle [on ice|on the stairs|in the forest]. She can bear weight. "
    "A sprain, so a support bandage",
    "complaint.headache": "a band-like headache in the afternoons. Neurological examination is normal. "
    "Tension headache",
    "complaint.ear": "a blocked ear and muffled hearing. Wax was rinsed out, and the drum looks normal",
    "complaint.eye": "a red, sticky eye for [two|three] days with normal vision. Drops for conjunctivitis",
    "complaint.heel": "heel pain with the first steps of the morning. Plantar fasciitis, for insoles and stretching",
    "complaint.stomach": "loose stools for [two|four] days, now easing. The abdomen is soft. Fluids advised",
    "complaint.vaccination": "came for a [tetanus booster|travel vaccination] and feels well. No reaction "
    "while she waited",
}
