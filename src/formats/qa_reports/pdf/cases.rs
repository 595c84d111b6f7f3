//! Odd, broken and hostile files.

use crate::formats::qa_reports::error::ReportError::{
    self, CutShort, Damaged, Encrypted, OverLimit,
};
use crate::formats::qa_reports::examples::{PLAIN_FONT, file, packed, stream, with_pages};

const HELLO: &[u8] = b"BT /F 10 Tf (Hello) Tj ET";

fn text(bytes: &[u8]) -> Result<String, ReportError> {
    let letters = super::read(bytes)?.pages.concat();
    Ok(letters.iter().map(|letter| letter.character).collect())
}

fn page(content: &[u8]) -> Vec<u8> {
    with_pages(PLAIN_FONT, &[], &[stream("", content)])
}

fn page_with(object: Vec<u8>, content: &[u8]) -> Vec<u8> {
    with_pages(PLAIN_FONT, &[object], &[stream("", content)])
}

#[test]
fn letters_are_placed_as_the_standard_says() {
    // A is 5 wide, the spacing adds 1 and the step 2. That is stretched twice, and then tripled.
    let content = b"3 0 0 3 100 0 cm BT /F 10 Tf 200 Tz 1 Tc 12 TL 0 50 Td [(A) -200 (B)] TJ (C) '";
    let letters = super::read(&page(content)).unwrap().pages.concat();
    let starts: Vec<(f64, f64)> = letters.iter().map(|it| it.start.into()).collect();
    assert_eq!(starts, [(100.0, 150.0), (148.0, 150.0), (100.0, 114.0)]);
}

#[test]
fn a_font_may_have_its_own_codes_and_an_unknown_code_is_not_dropped() {
    let font = "<</Type/Font/Encoding<</Differences[1/nine/g77/percent]>>/ToUnicode 4 0 R>>";
    let map = b"1 beginbfchar <04><03B3> endbfchar \
                2 beginbfrange <05><06><0037> <07><07>[<00660069>] endbfrange";
    let content = stream("", b"BT /F 9 Tf <01020304050607> Tj");
    let bytes = with_pages(font, &[stream("", map)], &[content]);
    assert_eq!(text(&bytes).unwrap(), "9\u{fffd}%γ78fi");
}

#[test]
fn an_update_replaces_an_object() {
    let update = [
        b"5 0 obj",
        &*stream("", b"BT /F 9 Tf (Bye) Tj"),
        b" endobj %%EOF",
    ]
    .concat();
    assert_eq!(text(&[page(HELLO), update].concat()).unwrap(), "Bye");
}

#[test]
fn a_scanners_guesses_are_no_text() {
    assert_eq!(text(&page(b"BT /F 9 Tf 3 Tr (99.1) Tj")).unwrap(), "");
}

#[test]
fn a_broken_file_is_refused_and_not_read_in_part() {
    let whole = page(HELLO);
    assert_eq!(text(&whole[..whole.len() - 10]), Err(CutShort));

    let locked = [&whole[..], b"trailer <</Encrypt 9 0 R>> %%EOF"].concat();
    assert_eq!(text(&locked), Err(Encrypted));

    let mut changed = packed(HELLO);
    *changed.last_mut().unwrap() ^= 1;
    let cut = packed(&HELLO.repeat(50));
    for content in [
        stream("/Filter/FlateDecode", &changed),
        stream("/Filter/FlateDecode", &cut[..cut.len() - 6]),
        stream("", b"BT /F 9 Tf (9) Tj } (1) Tj"),
        stream("", b"BT /Other 9 Tf (9) Tj"),
        b"null".into(),
    ] {
        let outcome = text(&with_pages(PLAIN_FONT, &[], &[content]));
        assert!(matches!(outcome, Err(Damaged(_))), "{outcome:?}");
    }
}

#[test]
fn a_small_file_cannot_ask_for_endless_work() {
    let spaces = packed(&vec![b' '; 3 << 20]);
    let form = |content: &[u8]| stream("/Subtype/Form", content);
    let huge_map = stream("", &b"<0000><ffff><0041> endbfrange ".repeat(100));
    let mapped_font = "<</Type/Font/ToUnicode 4 0 R>>";
    let twice_packed = stream("/Filter[/FlateDecode/FlateDecode]", &packed(&spaces));
    for bytes in [
        with_pages(PLAIN_FONT, &[], &[stream("/Filter/FlateDecode", &spaces)]),
        with_pages(PLAIN_FONT, &[], &[twice_packed]),
        page_with(stream("/Type/ObjStm/Filter/FlateDecode", &spaces), HELLO),
        page_with(form(b"/X Do"), b"/X Do"),
        page_with(form(b""), &b"/X Do ".repeat(20_000)),
        page(&b"q ".repeat(2000)),
        file(&vec![stream("", b""); 100_000]),
        with_pages(mapped_font, &[huge_map], &[stream("", HELLO)]),
        with_pages(PLAIN_FONT, &[], &vec![stream("", HELLO); 201]),
    ] {
        let outcome = text(&bytes);
        assert!(matches!(outcome, Err(OverLimit(_))), "{outcome:?}");
    }
}

#[test]
fn deep_nesting_and_circles_do_not_overflow_the_stack() {
    for opening in ["[", "<</A", "("] {
        let deep = opening.repeat(50_000).into_bytes();
        assert!(matches!(text(&page(&deep)), Err(Damaged(_))));
        assert_eq!(text(&page_with(deep, HELLO)).unwrap(), "Hello");
    }

    let chain: Vec<Vec<u8>> = (5..5000)
        .map(|next| format!("<</Length {next} 0 R>>stream\nendstream").into())
        .collect();
    let bytes = with_pages(PLAIN_FONT, &chain, &[stream("", HELLO)]);
    assert_eq!(text(&bytes).unwrap(), "Hello");

    let circle = ["<</Pages 2 0 R>>", "<</Type/Pages/Kids[2 0 R]>>"].map(Vec::from);
    assert_eq!(text(&file(&circle)), Err(Damaged("it has no pages")));
}
