//! Small PDF files for tests, written by hand so that they can be as odd as a test needs.

use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;

/// Each letter is half an em wide.
pub const PLAIN_FONT: &str = "<</Type/Font/Subtype/Type1/Encoding/WinAnsiEncoding>>";

/// The objects are numbered from 1, and the first is the catalogue.
pub fn file(objects: &[Vec<u8>]) -> Vec<u8> {
    let mut bytes = b"%PDF-1.5\n".to_vec();
    for (number, object) in (1..).zip(objects) {
        bytes.extend(format!("{number} 0 obj\n").bytes());
        bytes.extend(object);
        bytes.extend(b"\nendobj\n");
    }
    bytes.extend(b"trailer\n<</Root 1 0 R>>\n%%EOF\n");
    bytes
}

pub fn stream(entries: &str, data: &[u8]) -> Vec<u8> {
    let head = format!("<<{entries}/Length {}>>\nstream\n", data.len());
    [head.as_bytes(), data, b"\nendstream"].concat()
}

pub fn packed(data: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

/// One page for each stream. `more` become the objects from 4 on; the form `/X` is the first.
pub fn with_pages(font: &str, more: &[Vec<u8>], contents: &[Vec<u8>]) -> Vec<u8> {
    let mut pages = Vec::new();
    let mut kids = String::new();
    for content in contents {
        let number = 4 + more.len() + pages.len();
        kids += &format!("{number} 0 R ");
        let page = format!("<</Type/Page/Parent 2 0 R/Contents {} 0 R>>", number + 1);
        pages.extend([page.into_bytes(), content.clone()]);
    }
    let resources = "<</Font<</F 3 0 R>>/XObject<</X 4 0 R>>>>";
    let first = [
        "<</Type/Catalog/Pages 2 0 R>>".into(),
        format!("<</Type/Pages/Kids[{kids}]/Resources{resources}>>").into(),
        font.into(),
    ];
    file(&[&first, more, &pages].concat())
}

/// A PDF file that looks like these pages of text. `start` is drawn first on each, as to turn it.
pub fn printed(pages: &[&str], start: &str) -> Vec<u8> {
    let mut contents = Vec::new();
    for page in pages {
        let mut content = format!("{start} BT /F 10 Tf\n");
        for (index, line) in page.lines().enumerate() {
            let escaped = line
                .replace('\\', "\\\\")
                .replace('(', "\\(")
                .replace(')', "\\)");
            content += &format!("1 0 0 1 20 {} Tm ({escaped}) Tj\n", 800 - 12 * index as i32);
        }
        let (bytes, _, _) = encoding_rs::WINDOWS_1252.encode(&content);
        contents.push(stream("", &bytes));
    }
    with_pages(PLAIN_FONT, &[], &contents)
}

// Made-up reports, page by page.

pub const DELTA4: [&str; 2] = [
    "
PRE-TREATMENT REPORT                                  Doe, Jane
Clinic:    General Hospital                              004711
Plan:      Lung SBRT
Planned:   02.03.2024 09:00   ab
Measured:  14.03.2024 17:05   cd
Comments:  Passed at 5%/5mm with 100%
Treatment Summary
Beam      Gantry        Energy  Daily corr  Norm     Det within acceptance  Median
                                factor      dose     Dev   DTA   g-index    dose dev
Composite                                   2,1 Gy   80,1% 100,0%93,4%      -0,6%
Arc 1     181° to 179°  6 MV    1,005       1,1 Gy   81,7% n.a.  88,0%      -0,8%
ScandiDos AB",
    "
Arc 2 long179° to 181°  6 MV    1,005       1,0 Gy   82,9% 97,3% 100,0%     0,1%
Arc 3     179° to 181°  6 MV
Histograms
                                                                 77,7%
Parameter Definitions & Acceptance Criteria, Detectors
Dose Deviation  Dose from 10% to 500%  n.a.   n.a.    90% within ±5,0%
Local Gamma     Dose from 20% to 500%  ±2,5%  1,5 mm  95% with gamma < 1",
];

pub const SNC_6: &str = "
Date: 3/4/2018    SRS MapCHECK QA of Dose Distribution      Hospital Name: General
QA File Parameter              Set1
Patient ID        :            120
Energy            : 10 MV
Absolute Dose Comparison
Threshold         : 5.0        C:\\QA\\a.txt
% Diff            : 2
Distance (mm)     : 1.0
Dose Diff Thresh  : 0.0 cGy
Use VanDyk        : No
Summary (Gamma Analysis)
Total Points      : 1,200
Failed            : 150
% Passed          : 87.5
Dose Values in cGy
% Diff    -6.02
Notes
Field 2";

pub const VERISOFT: [&str; 2] = [
    "
Administrative Data
PatientID       77
Data Set A
M:\\QA\\Doe\\Breast L\\RD.1.2
.3.dcm
Data Set B
Gamma 3D - Parameters
2,0 mm Distance- To- Agreement
3,0 % Dose difference with ref. to local dose
Use increased tolerance of 5,0 % dose diff. for values below 0,1 Gy
Suppress dose below 10,0 % of max. dose of calculated volume
PTW - VeriSoft 7.1     PatientID: 77     Date: 2022-05-06 08:09:10     1",
    "
Statistics
Evaluated Dose Points     1.000 ( 71,2 %)
Failed                       42 ( 4,2 %)
Result                     95,8 % (Green)
Passing criteria           Gamma = 1,0",
];
