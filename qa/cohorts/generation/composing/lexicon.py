"""The phrases that the composer knows. A word that is neither here nor in the vocabulary stops it.

Each entry is a pattern, the kind of its token, and a value. The longest match wins, and then the earlier entry.
"""

from dataclasses import dataclass
from typing import Any

from qa.cohorts.generation.composing.amounts import DAYS, MONTHS
from qa.cohorts.generation.composing.parts import Group, Trait


@dataclass(frozen=True)
class Verb:
    """`tables` are those that its object may be in, or none for any. A `finite` verb can be the question's main one."""

    tables: tuple[str, ...] = ()
    finite: bool = False
    first: bool = False


@dataclass(frozen=True)
class Noun:
    """What a term is called; alone, any record of its first table. It `counts` if it names records."""

    tables: tuple[str, ...]
    counts: bool = True


CONDITION, DRUG, TEST = ("Condition", "Observation"), ("Drug",), ("Measurement", "Observation", "Procedure")
PROCEDURE, TREATMENT = ("Procedure", "Measurement", "Visit"), ("Drug", "Procedure", "Device")

_PEOPLE = "patients?|people|persons?|individuals?|subjects?|participants?|members?|population|cohort"
_DATA = r"(?:the |this |our |my |their )?(?:entire |whole |omop )?(?:database|data ?set|data|db|cdm|registry)"
_COMMON = r"(?:most (?:common|frequent|prevalent)(?:ly)?|commonest|most often|most(?= prescribed| used| diagnosed))"

# fmt: off
ENTRIES: list[tuple[str, str, Any]] = [
    # Words that change nothing
    (r"the|an?|all|any|ever|also|to date|so far|please|can you|could you|i (?:want|would like|need) to (?:know|see)"
     r"|(?:tell|show|give|get)(?: me| us)|what's|there|they|their|them|it|its|his|her|been|being|overall|in total"
     r"|total(?! duration| length| days| time| quantity)"
     r"|altogether|at all|at (?:some|any) (?:point|time)(?: in time)?|on record|in their (?:life(?:time)?|history)"
     r"|(?:a |any )?(?:medical )?history of|evidence of|available|present|registered|included|additionally"
     r"|(?:in|on) (?:the |their )?(?:medical |health )?records?|(?:ranked |ordered |sorted )?by (?:the )?"
     r"(?:number of patients|patient count)|regardless of (?:the )?order|in any order|that|those|these|such"
     r"|the following(?: (?:conditions|diagnoses|diseases|drugs|medications|procedures))?(?= ?[:(,]|$)|in addition"
     r"|(?:on|in) file|at any age|at least once(?= in their)|(?:of )?all ages|of any age|in (?:the )?general population"
     r"|let me know|all codes|do you know|kindly|comorbid(?! conditions)|known|identified|found|be"
     r"|(?:in|of) the study(?! period)"
     r"|(?:in|during|over|throughout) (?:their|the) (?:entire |whole )?(?:life(?:time)?|lives|(?:medical )?history)"
     r"|(?:in|within|from) (?:the|this|our) (?:study |patient )?(?:population|cohort)(?=\W*$)",
     "", None),
    (rf"(?:(?:in|within|from|across|of) )?{_DATA}(?: (?:holds?|contains?|ha(?:ve|s)|includes?))?|do we have", "", None),
    (r"specific|respective|detailed|demographic(?= breakdown| distribution)|medical(?= diagnos)", "", None),
    (r"[?.!:;\"()\-']", "", None),
    (r"what|show|display|find|calculate|compute|return|provide|determine|report|identify|plot|^give|^get|estimate"
     r"|figure out|find out|work out|generate|create|describe|summari[sz]e|retrieve", "ASK", None),

    # Measures
    (r"how many|(?:numbers?|counts?|amount|no\.) of|counts?|tally|# of|quantify|size of|how (?:large|big) is"
     r"|(?<=patient )numbers?", "COUNT", None),
    (r"how many times|how often|(?:numbers?|counts?) of times", "COUNT_RECORDS", None),
    (r"percentages?|percent|per cent|%|share|(?:general |overall )?prevalence(?: rate)?", "SHARE", "percent"),
    *((rf"per {n:,}(?: (?:{_PEOPLE}))?|per {n}(?: (?:{_PEOPLE}))?", "PER", n) for n in (1000, 10_000, 100_000)),
    (r"(?:number|count) and percent(?:age)?|how many and what percent(?:age)?", "SHARE", "count and percent"),
    (r"proportions?|fractions?", "SHARE", "proportion"),
    (r"(?:on )?average|mean|avg", "STAT", "mean"),
    (r"median", "STAT", "median"),
    (r"minimum|min|lowest|smallest|shortest", "STAT", "minimum"),
    (r"maximum|max|highest|largest|longest", "STAT", "maximum"),
    (r"(?:lower|first) quartile|25th percentile", "STAT", "lower quartile"),
    (r"(?:upper|third) quartile|75th percentile", "STAT", "upper quartile"),
    (r"standard deviation|std ?dev|sd", "STAT", "standard deviation"),
    (r"distribution|distributed|break(?: it| this| them| the results?)? ?down|break ?outs?|broken down|frequency"
     r"|split|stratify|stratification", "SPREAD", None),
    (rf"top|{_COMMON}|(?:to|in|by) the most patients", "TOP", None),
    (r"list(?: of)?|(?<!s )which|^who", "LIST", None),
    (r"(?:per|for each|for a|by) (?:patient|person|individual)", "PER_PATIENT", None),
    (r"(?:counting|including) (?:those|patients) with (?:none|zero)", "WITH_NONE", None),
    (r"durations?|lengths?|how long|(?:how many|number of) days|time|interval|gap|delay|days", "LENGTH", None),
    (r"days'? supply|days of supply", "COLUMN", "days_supply"),
    (r"quantity", "COLUMN", "quantity"),
    (r"(?:number of )?refills", "COLUMN", "refills"),
    *((rf"in {unit}s", "IN_UNIT", 365.25 if unit == "year" else days) for unit, days in DAYS.items()),
    (r"distinct|different|unique", "DISTINCT", None),
    (r"other", "OTHER", None),

    # Groups
    (r"(?:(?:group(?:ed)?|stratif(?:y|ied)|split|broken down|categori[sz]ed?)"
     r"(?: patients| them| it| the results?)? )?by|per|(?:for |in |of )?(?:each|every)"
     r"|across|according to|based on|with respect to|in terms of", "BY", None),
    (r"(?:when )?(?:(?:categori[sz]|organi[sz]|divid)ed?|segment(?:ed)?|group(?:ed)?) (?:according to|by|among|into)",
     "BY", None),
    (r"sex(?:es)?|genders?", "GROUP", Group("gender_concept_id")),
    (r"concepts?(?: names?)?", "GROUP", Group("concept")),
    (r"codes?(?: names?)?", "GROUP", Group("code")),
    (r"races?", "GROUP", Group("race_concept_id")),
    (r"ethnicity|ethnicities|ethnic groups?", "GROUP", Group("ethnicity_concept_id")),
    (r"years? of birth|birth years?", "GROUP", Group("year_of_birth")),
    (r"months? of birth|birth months?", "GROUP", Group("month_of_birth")),
    (r"decades? of birth|birth decades?", "GROUP", Group("year_of_birth", 10)),
    (r"(?:residence )?states?(?: of residence)?", "GROUP", Group("state")),
    (r"ages?|how old", "GROUP", Group("age")),
    (r"(?:(?:ten|10)[ -]year )?age (?:groups?|bands?|categor(?:y|ies)|brackets?)|age decades?|decades? of age"
     r"|age ranges?|age(?: groups?)? in (?:ten|10)[ -]year (?:bands|bins|groups|intervals|increments)",
     "GROUP", Group("age", 10)),
    (r"(?:five|5)[ -]year age (?:groups?|bands?)"
     r"|age(?: groups?)? in (?:five|5)[ -]year (?:bands|bins|groups|intervals)", "GROUP", Group("age", 5)),
    (r"(?:calendar )?years?", "GROUP", Group("year")),
    (r"months?", "GROUP", Group("year and month")),
    (r"months? of (?:the )?year|calendar months?", "GROUP", Group("month")),
    (r"yearly|annual(?:ly)?|over time|over the years", "BY_YEAR", None),

    # People
    (rf"{_PEOPLE}|users?|recipients?|sufferers?", "PEOPLE", None),
    (r"wom[ae]n|females?|female (?:sex|gender)|(?:sex|gender) (?:is |= ?)?female",
     "TRAIT", Trait("gender_concept_id", (8532,), "female")),
    (r"m[ae]n|males?|male (?:sex|gender)|(?:sex|gender) (?:is |= ?)?male",
     "TRAIT", Trait("gender_concept_id", (8507,), "male")),
    (r"white|caucasians?", "TRAIT", Trait("race_concept_id", (8527,), "white")),
    (r"black(?: or african[ -]american)?|african[ -]americans?", "TRAIT", Trait("race_concept_id", (8516,), "black")),
    (r"asians?", "TRAIT", Trait("race_concept_id", (8515,), "Asian")),
    (r"hispanics?(?: or latino)?|latinos?", "TRAIT", Trait("ethnicity_concept_id", (38003563,), "Hispanic")),
    *((rf"born in {name}(?!(?: of)? \d)", "TRAIT", Trait("month_of_birth", (index,), f"born in {name.title()}"))
      for index, name in enumerate(MONTHS, 1)),
    (r"adults?", "AGE", ((">=", 18),)),
    (r"child(?:ren)?|p(?:a)?ediatric|minors", "AGE", (("<", 18),)),
    (r"(?:reproductive|childbearing) (?:age|years)", "AGE", ((">=", 15), ("<=", 49))),
    (r"elderly|seniors?", "AGE", ((">=", 65),)),
    (r"alive|living", "ALIVE", None),
    (r"born", "BORN", None),
    (r"now|today|current(?:ly)?|this year|at present|as of (?:now|today)|right now|presently", "NOW", None),

    # Verbs
    (r"ha(?:ve|s)|are|is|do(?:es)?|exhibits?|presents? with", "VERB", Verb(finite=True)),
    (r"suffers? from", "VERB", Verb(CONDITION, finite=True)),
    (r"takes?|uses?|(?:are|is) (?:on|taking|using)", "VERB", Verb(DRUG, finite=True)),
    (r"had|were|was|did|ha(?:ve|s) (?:ever )?(?:had|been)|got|gets?|gotten|obtain(?:ed)?|receive[ds]?|experienced?"
     r"|took place"
     r"|occurr?(?:ed)?|happen(?:ed)?|exists?", "VERB", Verb(finite=True)),
    (r"having|presenting with|presented with|receiving|getting|experiencing|recorded|documented|reported|given"
     r"|made", "VERB", Verb()),
    (r"develop(?:ed)?|suffered(?: from)?|sustained", "VERB", Verb(CONDITION, finite=True)),
    (r"diagnosed(?: with| as having| as)?|suffering from|living with|afflicted (?:with|by)|affected (?:by|with)"
     r"|developing", "VERB", Verb(CONDITION)),
    (r"took|used", "VERB", Verb(DRUG, finite=True)),
    (r"taken|taking|using|prescribed(?: with)?|dispensed|administered|exposed to|(?:put|placed) on|medicated with"
     r"|vaccinated with|filled", "VERB", Verb(DRUG)),
    (r"treated (?:with|by|using)|managed with|(?:on|under) (?:treatment|therapy) with", "VERB", Verb(TREATMENT)),
    (r"underwent|undergo", "VERB", Verb(PROCEDURE, finite=True)),
    (r"undergone|undergoing|performed|done|carried out", "VERB", Verb(PROCEDURE)),
    (r"measured|tested(?: for)?", "VERB", Verb(TEST)),
    (r"(?:start(?:ed)?|initiated?|began|begin)(?: on| taking| using)?", "VERB", Verb(TREATMENT, True, first=True)),
    (r"(?:starting|initiating)(?: on)?|(?:start|initiation) of", "VERB", Verb(TREATMENT, first=True)),
    (r"first(?:[ -]ever| time)?|initial(?:ly)?|earliest|newly|new|incident|index", "FIRST", None),
    (r"for the first time", "FIRST_TIME", None),
    (r"(?:a )?(?:second|repeat(?:ed)?)|another|recurrence of", "SECOND", None),
    (r"(?:an|the) (?:earlier|previous|first)(?: one)?(?=\W*$)", "EARLIER_ONE", None),
    (r"next|consecutive|successive|first (?:later|subsequent|following)", "NEXT", None),
    (r"lasting|last(?:ed|s)?(?= (?:for|more|at|less|over|longer|on|\d)|\W*$)", "LASTING", None),

    # What records are called
    (r"diagnos(?:[ie]s|tic)(?: codes?)?|(?:condition|disease) (?:occurrences?|records?)"
     r"|onset", "NOUN", Noun(CONDITION)),
    (r"(?:medical )?(?:conditions?|diseases?|disorders?|illness(?:es)?)", "NOUN", Noun(CONDITION, counts=False)),
    (r"cases?", "NOUN", Noun(("", *CONDITION), counts=False)),
    (r"co-?morbidit(?:y|ies)|comorbid conditions", "COMORBIDITY", Noun(CONDITION, counts=False)),
    (r"(?:drug |medication )?(?:prescriptions?|exposures?(?: records?| to)?)|drug records?|dispensings?|fills|use of"
     r"|usage",
     "NOUN", Noun(DRUG)),
    (r"drugs?|medications?|medicines?", "NOUN", Noun(DRUG, counts=False)),
    (r"(?:drug )?(?:treatments?|therapy)(?: with)?", "NOUN", Noun(("", *TREATMENT), counts=False)),
    (r"procedures?(?: occurrences?| records?)?", "NOUN", Noun(PROCEDURE)),
    (r"measurements?|(?:lab(?:oratory)? )?tests?", "NOUN", Noun(TEST)),
    (r"values?|levels?|results?", "NOUN", Noun(("", *TEST), counts=False)),
    (r"observations", "NOUN", Noun(("Observation",))),
    (r"devices?", "NOUN", Noun(("Device",))),
    (r"visits?(?: occurrences?| records?)?|encounters?", "NOUN", Noun(("Visit",))),
    (r"visit types?|types? of visits?", "NOUN", Noun(("Visit",), counts=False)),
    (r"(?:medical )?records?(?: associated with)?|claims?|episodes?|occurrences?|events?|instances?"
     r"|entries", "NOUN", Noun(())),
    (r"drug eras?|continuous (?:drug )?(?:treatments?|exposures?)", "ERA", "Drug"),
    (r"condition eras?", "ERA", "Condition"),
    (r"eras?", "ERA", ""),
    (r"died|die", "DIED", Verb(finite=True)),
    (r"deaths?|dead|deceased", "DIED", None),
    (r"(?:continuous )?(?:observation(?: periods?| time)?|follow[ -]up|enroll?ment)|periods? of observation"
     r"|(?:continuously )?(?:observed|followed up|enrolled)", "OBSERVED", None),

    # Logic
    (r"and|as well as|&|plus|in addition to|along with", "AND", None),
    (r"vs\.?|versus|compared (?:to|with)", "VERSUS", None),
    (r"or|and/or", "OR", None),
    (r"nor", "NOR", None),
    (r",", "COMMA", None),
    (r"but|yet", "BUT", None),
    (r"both|either|all of", "BRACKET", None),
    (r"(?:at least one|one or more|any(?: one)?) of", "BRACKET", "or"),
    (r"not|never|no|neither|none of|non", "NOT", None),
    (r"(?:do|does|did|have|has|had|were|was|are|is)n't", "NOT", Verb(finite=True)),
    (r"without|excluding|except(?: for)?|free of", "WITHOUT", None),
    (r"who|whom|whose|where|that(?= ha| w[ae]| are| is| t[oa]| rec| d[io]| got| under| use| dev| never| also)"
     r"|(?<=s )which", "WHO", None),
    (r"with", "WITH", None),
    (r"among(?:st)?|out of", "AMONG", None),

    # Time
    (r"after|following|post|subsequent to", "ORDER", "after"),
    (r"before|prior to|preceding", "ORDER", "before"),
    (r"before or after|after or before|around|apart|(?:of|from) (?:each other|one another)", "ORDER", "around"),
    (r"(?:on |in )?the same (?:day|date)(?: as| of)?|on the (?:day|date) of", "ORDER", "same day"),
    (r"in the same (?:calendar )?year(?: as)?", "ORDER", "same year"),
    (r"on (?:different|distinct|separate) (?:days|dates)", "SEPARATE", None),
    (r"during|while(?: on| taking)?", "ORDER", "during"),
    (r"at the same time(?: as)?|(?:concurrently|concomitantly|simultaneously)(?: with)?", "ORDER", "overlapping"),
    (r"followed by|then|later(?: on)?|subsequent(?:ly)?|afterwards?|thereafter|(?:went|go|goes) on to"
     r"|will(?: go on to)?|after that", "THEN", "after"),
    (r"previous(?:ly)?|earlier|beforehand|prior|preceded by", "THEN", "before"),
    (r"at(?: the)?(?: time| date)?(?: of)?|when|upon", "WHEN", None),
    (r"of", "OF", None),
    (r"in", "IN", None),
    (r"on", "VERB", Verb()),
    (r"for", "FOR", None),
    (r"to|until", "TO", None),
    (r"from|between", "FROM", None),
]
# fmt: on

TRAITS: list[Trait] = [value for _, kind, value in ENTRIES if kind == "TRAIT"]
