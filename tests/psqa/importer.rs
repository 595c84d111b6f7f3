//! Tables of results, as clinics keep them.

mod large;
mod problem_lists;
mod reading;
pub mod reports;
mod waiting;
mod workbooks;

use psqa::formats::sheets::{Entry, Options, Sheet, Source};

use crate::need;
use crate::support::{CAPS, Install, data, example, id, peers, run};

const HEADER: &str = "patient_id,plan_label,beam,date,device,criterion,gpr\n";

/// Patient 000123's Prostate was made on 15 January 2024; patient 77's Lung then too, and again on
/// 1 March.
pub fn with_plans(settings: &str) -> Install {
    let install = Install::new(settings);
    std::fs::create_dir(install.path("plans")).unwrap();
    for (index, (patient, label, date)) in [
        ("000123", "Prostate", "2024-01-15"),
        ("77", "Lung", "2024-01-15"),
        ("77", "Lung", "2024-03-01"),
        ("77", "QA Lung", "2024-01-15"),
    ]
    .into_iter()
    .enumerate()
    {
        let file = example("simple", |identity, _| {
            (identity.patient_id, identity.plan_label, identity.plan_date) =
                (patient.into(), label.into(), date.parse().ok());
            (identity.sop_instance_uid, identity.verification) =
                (format!("1.2.{index}"), label.starts_with("QA"));
        });
        install.write(&format!("plans/{index}.dcm"), file);
    }
    install.run("plans import plans").ok();
    install
}

pub fn stored(install: &Install) -> Vec<String> {
    let fields = [
        "sop_instance_uid",
        "beam_number",
        "date",
        "device",
        "criterion",
        "normalisation",
        "dose_threshold",
        "gpr",
    ];
    install
        .list("measurements list")
        .iter()
        .map(|own| {
            fields
                .map(|field| own[field].to_string().replace('"', ""))
                .join(" ")
        })
        .collect()
}

#[test]
fn each_way_of_saving_a_row_stores_the_same_result() {
    let install = with_plans("");
    install.write(
        "t.csv",
        format!("{HEADER}000123,Prostate,Arc 2,2024-02-13,ArcCHECK,3%/2mm,98.4\n"),
    );
    install.run("measurements import t.csv").ok();
    let utf16 = |text: &str| {
        [0xFEFF]
            .into_iter()
            .chain(text.encode_utf16())
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<u8>>()
    };
    let forms: [(Vec<u8>, &str); 7] = [
        (
            "QA log\r\n\r\n\
             Patient ID;Plan Label;Beam;Date;Device;Criterion;GPR (%)\r\n\
             123; PROSTATE ;2;13.02.2024;arccheck;3 % / 2 mm;98,4 %\r\n\
             ;;;\r\n"
                .into(),
            "",
        ),
        (
            utf16(
                "sop_instance_uid\tbeam\tdate\tgpr\n\
                 1.2.0\t#2\t2/13/24\t0.984\n",
            ),
            "--device ArcCHECK --criterion 3/2",
        ),
        (
            b"Name,Nr,Plan,Feld,Tag,Gamma\n\
              M\xFCller,123,Prostate,Arc 2,13 Feb 2024,98.4\n"
                .into(),
            "--device ArcCHECK --criterion 3/2 --column patient_id=Nr --column beam=Feld \
             --column date=Tag --column gpr=Gamma",
        ),
        (
            "patient,plan,field id,image type,date,DD(%),DTA(mm),Threshold(%),Gamma Pass \
             Rate(%)\n\
             000123,Prostate,Arc 2,Portal Dose,2/13/2024,3,2,10,98.4\n"
                .into(),
            "--device ArcCHECK",
        ),
        (
            utf16(
                "PatientID,PDPlan,PDBeam,SessionDateTime,GammaParamDoseDiff,GammaParamDTA,\
                 Threshold,GPR\n\
                 000123,Prostate,Arc 2,2024-02-13,0.03,2,0.1,0.984\n",
            ),
            "--device ArcCHECK",
        ),
        (
            "PatientID,PlanName,Beam,PassingValue,MeasuredAt,DeltaDoseRatio,DeltaDistance,\
             Threshold\n\
             000123,Prostate,2,98.4,2024-02-13,0.03,2,10\n"
                .into(),
            "--device ArcCHECK",
        ),
        (
            format!(
                "sep=,\n\
                 {HEADER}\"=\"\"000123\"\"\",Prostate,arc 2,45335,ArcCHECK,\"2mm, 3%\",98.40"
            )
            .into(),
            "",
        ),
    ];
    for (content, options) in forms {
        install.write("t.csv", content);
        assert!(
            install
                .run(&format!("measurements import t.csv {options}"))
                .ok()
                .contains("0 imported, 1 already stored"),
            "{options}"
        );
    }
    assert_eq!(
        stored(&install),
        ["1.2.0 2 2024-02-13T00:00:00 ArcCHECK 3%/2mm global 10.0 98.4"]
    );
}

#[test]
fn a_workbook_with_typed_cells_is_read() {
    let install = with_plans(
        "[[criteria]]\n\
         name = '3%/2mm'\n\
         action_limit = 90\n\
         normalisation = 'local'\n\
         dose_threshold = 20",
    );
    run(need!(peers::script("workbook"))
        .arg("typed")
        .arg(install.path("qa.xlsx")))
    .ok();
    install.run("measurements import qa.xlsx").ok();
    assert_eq!(
        stored(&install),
        ["1.2.0 null 2024-02-03T17:30:00 ArcCHECK 3%/2mm local 20.0 98.4"]
    );
}

#[test]
fn doubtful_rows_are_listed_and_can_be_corrected_and_imported_again() {
    let install = with_plans("");
    let rows = [
        ("77,Lung,,2024-02-01,A,3/2,85", ""),
        ("77,Lung,,2024-03-02,A,3/2,97", "several plans"),
        ("77,Lung,,2023-12-01,A,3/2,97", "before its plan"),
        (
            "077,Lung,,2024-02-01,A,3/2,97",
            "no stored plan has this patient id",
        ),
        ("77,=cmd(),,2024-02-01,A,3/2,97", "no plan with this label"),
        (
            "77,QA Lung,,2024-02-01,A,3/2,97",
            "verification plan, which could be that of several",
        ),
        (
            "123,Prostate,Arc 9,2024-02-01,A,3/2,97",
            "no treatment beam",
        ),
        ("123,Prostate,,3/4/2024,A,3/2,97", "--date-order"),
        ("123,Prostate,,2999-01-01,A,3/2,97", "future"),
        ("123,Prostate,,2024-02-01,A,3/2,Error", "not a passing rate"),
        ("123,Prostate,,2024-02-01,A,3/2,0.97", "fraction"),
        ("123,Prostate,,2024-02-01,A,3/2,97,5", "more cells"),
    ];
    install.write(
        "t.csv",
        HEADER.to_string() + &rows.map(|row| row.0).join("\n"),
    );
    let ran = install.run("measurements import t.csv --dry-run");
    for (index, (_, reason)) in rows.iter().enumerate().skip(1) {
        assert!(
            ran.out
                .lines()
                .any(|line| line.starts_with(&format!("line {}:", index + 2))
                    && line.contains(reason)),
            "{reason}: {}",
            ran.out
        );
    }
    ran.fails(1, "1 would be imported");
    assert!(stored(&install).is_empty() && install.read("t.problems.csv").contains(",'=cmd(),"));

    install
        .run("measurements import t.csv")
        .fails(1, "1 imported, 0 already stored, 11 with problems");
    let later = install
        .list("plans list")
        .into_iter()
        .find(|plan| plan["sop_instance_uid"] == "1.2.2")
        .unwrap();
    install.write(
        "t.problems.csv",
        install.read("t.problems.csv").replacen(
            ",,77,Lung,,2024-03-02",
            &format!(",{},77,Lung,,2024-03-02", &id(&later)[..12]),
            1,
        ),
    );
    install
        .run("measurements import t.problems.csv --date-order dmy")
        .fails(1, "2 imported");
    assert_eq!(
        stored(&install)
            .iter()
            .map(|row| &row[..21])
            .collect::<Vec<_>>(),
        [
            "1.2.1 null 2024-02-01",
            "1.2.2 null 2024-03-02",
            "1.2.0 null 2024-04-03"
        ]
    );
    assert!(
        install.read("t.problems.csv").contains(&id(&later)[..12])
            && install.path("t.problems-2.csv").exists()
    );
}

#[test]
fn the_first_attempt_counts_until_it_is_voided() {
    let install = with_plans("");
    install.write(
        "t.csv",
        format!(
            "{HEADER}123,Prostate,,2024-02-02,A,3/2,97\n\
             123,Prostate,,2024-02-01,A,3/2,85\n\
             123,Prostate,,2024-02-01,A,3/2,91\n"
        ),
    );
    install.run("measurements import t.csv").ok();
    let first = || {
        install
            .list("measurements list")
            .into_iter()
            .filter(|own| own["first_attempt"] == true)
            .collect::<Vec<_>>()
    };
    assert_eq!((first().len(), first()[0]["gpr"].as_f64()), (1, Some(85.0)));
    install
        .run_with(&[
            "measurements",
            "void",
            id(&first()[0]),
            "--by",
            "Physicist",
            "--why",
            " ",
        ])
        .fails(1, "give a reason");
    install
        .run(&format!(
            "measurements void {} --by Physicist --why Typo",
            id(&first()[0])
        ))
        .ok();
    install.run("measurements import t.csv").ok();
    assert_eq!(
        (first()[0]["gpr"].as_f64(), stored(&install).len()),
        (Some(91.0), 3)
    );
    assert!(
        install.list("audit").last().unwrap()["detail"]
            .as_str()
            .unwrap()
            .ends_with("Typo")
    );
}

#[test]
fn what_a_file_lacks_is_named() {
    let install = with_plans("");
    for (content, saying) in [
        ("", "it is empty"),
        ("a,b\n1,2\n", "--column"),
        ("patient_id,plan_label,date,gpr\n", "--device"),
        ("patient_id,plan_label,date,device,gpr\n", "--criterion"),
        (
            "patient_id,plan_label,date,device,criterion,gpr,GPR\n",
            "could each be meant",
        ),
        (
            "patient_id,plan_label,date,device,criterion,gpr,note\n\
             123,Prostate,2024-02-01,A,3/2,97,\"5 cm\n\
             123,Prostate,2024-02-02,A,3/2,97,\n",
            "never closed",
        ),
    ] {
        install.write("t.csv", content);
        install.run("measurements import t.csv").fails(1, saying);
    }
}

#[test]
fn real_exports_give_their_gamma_rate_and_criterion() {
    let read = |name: &str| {
        let bytes = std::fs::read(data(&format!("qa-exports/{name}.csv"))?).unwrap();
        let options = Options {
            device: Some("Array".into()),
            ..Options::default()
        };
        let sheet = Sheet::read(
            &Source {
                bytes: &bytes,
                encoding: None,
                sheet: None,
            },
            &options,
        )
        .unwrap();
        let brief = |own: Entry| {
            format!(
                "{} {} {} {:?} {:?} {}",
                own.patient_id,
                own.date,
                own.tolerance,
                own.normalisation,
                own.dose_threshold,
                own.gpr
            )
        };
        Ok::<Vec<String>, String>(
            sheet
                .rows
                .iter()
                .map(|row| row.entry().map_or_else(|problem| problem, brief))
                .collect(),
        )
    };
    assert_eq!(
        need!(read("Delta4"))[0],
        "00000001 2020-05-20 16:25:00 2%/2mm None Some(10.0) 91"
    );
    assert_eq!(
        need!(read("VeriSoft"))[0],
        "00000020 2021-01-11 11:47:33 3%/3mm Some(Global) Some(5.0) 100"
    );
    assert!(need!(read("SNCPatient2020"))[0].contains("not a gamma analysis"));
    // 9/25/2020 shows that the file has the month first; the other row says "global" only as "Use
    // VanDyk".
    let custom = need!(read("SNCPatientCustom"));
    assert_eq!(
        [&custom[0], &custom[4]],
        [
            "00000015 2016-07-08 00:00:00 3%/2mm Some(Global) Some(10.0) 89.6",
            " 2018-07-09 00:00:00 2%/3mm Some(Global) Some(10.0) 95.5"
        ]
    );
}

#[test]
fn a_small_workbook_that_unpacks_to_too_much_is_refused_within_caps_on_memory_and_time() {
    let install = with_plans("");
    let write = "import openpyxl, zipfile
book = openpyxl.Workbook()
for _ in range(5): book.active.append(['x' * 30000] * 1000)
book.save('shared.xlsx')
with zipfile.ZipFile('bomb.xlsx', 'w', zipfile.ZIP_DEFLATED, compresslevel=1) as bomb:
    bomb.writestr('xl/sharedStrings.xml', bytes(257 << 20))";
    run(need!(peers::python())
        .args(["-c", write])
        .current_dir(install.folder()))
    .ok();
    for (file, saying) in [
        ("shared", "text is over the limit"),
        ("bomb", "once unpacked"),
    ] {
        let script = format!("{CAPS}; exec \"$0\" measurements import {file}.xlsx");
        run(std::process::Command::new("sh")
            .args(["-c", &script, env!("CARGO_BIN_EXE_psqa")])
            .current_dir(install.folder()))
        .fails(1, saying);
    }
}
