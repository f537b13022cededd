"""China's national code tables, which can be downloaded by name."""

from pathlib import Path

from spacy_cner.corpus.downloads import OpenFile, fetch

_REPOSITORY = "OpenDRG/DRG_Datas/164c3f6cf898c2a5a2950513a5a7f658fe23f932/ICD/dataset"
_FILES = {
    "icd10": (
        "ICD10国临版v2.0.dat",
        "80f62bfbe13424b34024894e9d158760f8478984887f5c932f96f2b5a8f180e4",
    ),
    "icd10-insurance": (
        "ICD10医保版v2.0.dat",
        "e82d1d074ce807e02dccde7f1d34f849671f9cd5005be960975257977facd31f",
    ),
    "icd10-grey": (
        "ICD10医保版v2.0灰码.dat",
        "a2ff5ec530cc1558a0431a13f27e362fea51317d464f45f5e5fc62db6e3fc407",
    ),
    "icd9": (
        "ICD9CM3国临版v3.0.dat",
        "7415e782e51a4d4622c8e5c2001916fe83fef7ac2b37eb568f58ac9333abf058",
    ),
    "icd9-insurance": (
        "ICD9CM3医保版v2.0.dat",
        "8be8d9f1c6f244e41e231bd740466b5224ed821a90546e0359911ea0eeddce98",
    ),
    "icd9-grey": (
        "ICD9CM3医保版v2.0灰码.dat",
        "15d77871baccde4aa10c102ad5a63433c0089c393c9c80e4c615377ed10892f4",
    ),
}
PUBLISHED = {
    name: OpenFile(f"icd/{file}", f"{_REPOSITORY}/{file}", sha256)
    for name, (file, sha256) in _FILES.items()
}


def table_path(given: Path, data: Path) -> Path:
    """A published table's file under `data`, downloaded if need be. Any other path is itself."""
    file = PUBLISHED.get(str(given))
    return fetch(file, data) if file else given
