"""The hospital export: one row a patient, and 26 text columns of dated entries."""

from dataclasses import dataclass

from patients.importers.rows import Kind


@dataclass(frozen=True)
class Column:
    kind: Kind
    definition: str


COLUMNS: dict[str, Column] = {
    "maligni_patlaus": Column(Kind.PATHOLOGY, "pathologist's statement on a malignancy"),
    "maligni_pat_kertomus": Column(Kind.PATHOLOGY, "pathology chart entry on a malignancy"),
    "rintasyopa_patlaus": Column(Kind.PATHOLOGY, "pathologist's statement on breast cancer"),
    "rintasyopa_pat_kertomus": Column(Kind.PATHOLOGY, "pathology chart entry on breast cancer"),
    "rintasyopa_kert_muut": Column(Kind.NOTE, "clinical note on breast cancer"),
    "kokopoistot_patlaus": Column(Kind.PATHOLOGY, "pathologist's statement on a whole removal"),
    "kokopoistot_pat_kertomus": Column(Kind.PATHOLOGY, "pathology chart entry on a whole removal"),
    "osapoistot_patlaus": Column(Kind.PATHOLOGY, "pathologist's statement on a partial resection"),
    "osapoistot_pat_kertomus": Column(Kind.PATHOLOGY, "pathology chart entry on a partial resection"),
    "mastektomiat_patlaus": Column(Kind.PATHOLOGY, "pathologist's statement on a mastectomy"),
    "mastektomiat_pat_kertomus": Column(Kind.PATHOLOGY, "pathology chart entry on a mastectomy"),
    "insitu_patlaus": Column(Kind.PATHOLOGY, "pathologist's statement on an in situ finding"),
    "insitu_pat_kertomus": Column(Kind.PATHOLOGY, "pathology chart entry on an in situ finding"),
    "insitu_kert_muut": Column(Kind.NOTE, "clinical note on an in situ finding"),
    "benigni_patlaus": Column(Kind.PATHOLOGY, "pathologist's statement on a benign finding"),
    "benigni_pat_kertomus": Column(Kind.PATHOLOGY, "pathology chart entry on a benign finding"),
    "benigni_kert_muut": Column(Kind.NOTE, "clinical or imaging note on a benign finding"),
    "topografia_morfologia": Column(Kind.CODES, "site and histology codes of a sample"),
    "kuuri1": Column(Kind.MEDICATION, "first systemic therapy course"),
    "kuuri2": Column(Kind.MEDICATION, "second systemic therapy course"),
    "kuuri3": Column(Kind.MEDICATION, "third systemic therapy course"),
    "reseptit_laakemaaraykset": Column(Kind.MEDICATION, "prescription"),
    "kemokur": Column(Kind.MEDICATION, "drug administered"),
    "leikkaukset": Column(Kind.OPERATION, "operation"),
    "tmp": Column(Kind.PROCEDURE, "procedure or imaging study"),
    "sadehoidot": Column(Kind.RADIOTHERAPY, "radiotherapy"),
}
