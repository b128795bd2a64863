"""One composed caffeine spectrum, written in every format."""

import base64
import json
import zlib

import numpy as np

from tests.composed import CAFFEINE_MZ, CAFFEINE_PEAKS

LINES = "".join(f"{mz} {height:g}\n" for mz, height in CAFFEINE_PEAKS)
MGF = f"BEGIN IONS\nFEATURE_ID=7\nPEPMASS=195.0877\nRTINSECONDS=90\nADDUCT=[M+H]+\n{LINES}END IONS\n"
MSP = f"Name: 7\nPrecursorMZ: 195.0877\nPrecursor_type: [M+H]+\nRetentionTime: 1.5\nNum Peaks: 3\n{LINES}"
SIRIUS = f">compound 7\n>parentmass 195.0877\n>ionization [M+H]+\n>rt 90s\n\n>collision 20\n{LINES}"
MASSBANK = (
    "ACCESSION: 7\nCH$NAME: Caffeine\nCH$NAME: Theine\nAC$MASS_SPECTROMETRY: MS_TYPE MS2\n"
    "AC$CHROMATOGRAPHY: RETENTION_TIME 1.5 min\nMS$FOCUSED_ION: BASE_PEAK 138.0662\n"
    "MS$FOCUSED_ION: PRECURSOR_M/Z 195.0877\nMS$FOCUSED_ION: PRECURSOR_TYPE [M+H]+\n"
    "PK$ANNOTATION: m/z tentative_formula\n  83.0604 C4H7N2+\nPK$NUM_PEAK: 3\nPK$PEAK: m/z int. rel.int.\n"
    + "".join(f"  {mz} {height} 999\n" for mz, height in CAFFEINE_PEAKS)
    + "//\n"
)
MZVAULT = (
    "MS:1009003|Name = 7\nMS:1000744|Selected Ion m/z = 195.0877\nMS:1000894|RetentionTime = 1.5\n"
    f"MS:1000130|Positive scan\nMS:1002813|Adduct = M+H\nMS:1009006|number of peaks = 3\n{LINES}"
)


def cv(accession, value="", extra=""):
    return f'<cvParam accession="MS:{accession}" value="{value}" {extra}/>'


def mzml_scan(number, peaks=CAFFEINE_PEAKS, *, level=2, seconds=90, mz=CAFFEINE_MZ, charge=1, tags="1000130"):
    arrays = "".join(
        f"<binaryDataArray>{cv(kind)}{cv(1000523)}{cv(1000574)}"
        f"<binary>{base64.b64encode(zlib.compress(values.astype('<f8').tobytes())).decode()}</binary>"
        "</binaryDataArray>"
        for kind, values in zip((1000514, 1000515), np.array(peaks, float).T, strict=True)
    )
    time = cv(1000016, seconds / 60, 'unitAccession="UO:0000031"')
    precursor = (
        f"<precursorList><precursor>{cv(1000744, mz)}{cv(1000041, charge)}</precursor></precursorList>"
    )
    return (
        f'<spectrum id="scan={number}">{cv(1000511, level)}{"".join(map(cv, tags.split()))}{time}'
        f"{precursor * (level > 1)}{arrays}</spectrum>\n"
    )


def mzml(*scans):
    body = f"<run><spectrumList>\n{''.join(scans)}</spectrumList></run>"
    return f'<?xml version="1.0"?>\n<mzML xmlns="http://psi.hupo.org/ms/mzml">{body}</mzML>\n'


_PAIRS = base64.b64encode(np.array(CAFFEINE_PEAKS, ">f8").tobytes()).decode()
_MONA_FIELDS = {"precursor m/z": CAFFEINE_MZ, "precursor type": "[M+H]+", "retention time": "1.5 min"}
FORMATS = {
    "mgf": MGF,
    "matchms mgf": MGF.replace("RTINSECONDS=90", "RETENTION_TIME=90 (s)").replace("PEPMASS", "PRECURSOR_MZ"),
    "msp": MSP,
    "nist msp": MSP.replace(LINES, LINES.replace("\n", "; ")),
    "annotated msp": MSP.replace(LINES, LINES.replace("\n", '\t"C4H7N2+; 1 2"\n')),
    "nist synonyms": MSP.replace("Precursor_type: ", "Synon: theine\nSynon: $:00ms2\nSynon: $:03"),
    "gnps page": json.dumps(
        {
            "spectruminfo": {"spectrum_id": "7", "peaks_json": json.dumps(CAFFEINE_PEAKS)},
            "annotations": [{"Precursor_MZ": "195.0877", "Adduct": "M+H", "rtinseconds": 90}],
        }
    ),
    "mzvault": MZVAULT,
    "sirius": SIRIUS,
    "massbank": MASSBANK,
    "gnps json": json.dumps(
        [
            {
                "spectrum_id": "7",
                "Precursor_MZ": "195.0877",
                "Adduct": "M+H",
                "Charge": "0",
                "rtinseconds": 90,
                "peaks_json": json.dumps(CAFFEINE_PEAKS),
            }
        ]
    ),
    "mona json": json.dumps(
        {
            "id": "7",
            "spectrum": " ".join(f"{mz}:{height}" for mz, height in CAFFEINE_PEAKS),
            "metaData": [{"name": name, "value": value} for name, value in _MONA_FIELDS.items()],
        },
        indent=1,
    ),
    "massspecgym": "identifier\tmzs\tintensities\tprecursor_mz\tadduct\trtinseconds\n"
    "7\t83.0604,110.0713,138.0662\t45,310,1000\t195.0877\t[M+H]+\t90\n",
    "mzml": mzml(mzml_scan(7)),
    "mzxml": '<mzXML><msRun><scan num="7" msLevel="2" polarity="+" retentionTime="PT1M30S">\n'
    f'<precursorMz>195.0877</precursorMz><peaks precision="64">{_PAIRS}</peaks></scan></msRun></mzXML>\n',
}
