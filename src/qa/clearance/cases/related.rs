//! Which beams a failure follows into other plans.

use chrono::NaiveDate;

use super::attempts::{ARC_1, ARC_2, PLAN};
use crate::domain::plan::Beam;
use crate::learn::simulate::Site;
use crate::qa::clearance::related::{has_beam_of, is_same_beam};

fn with_leaves(beam: &mut Beam, change: fn(usize, f64) -> f64) {
    for point in &mut beam.control_points {
        point.leaves_mm[0] = point.leaves_mm[0]
            .iter()
            .enumerate()
            .map(|(leaf, &mm)| change(leaf, mm))
            .collect();
    }
}

#[test]
fn a_beam_is_known_by_its_apertures() {
    let site = Site {
        control_points: 46,
        ..Site::new(1)
    };
    let [measured, other] = [0, 1].map(|index| site.plan(index, NaiveDate::default()).plan);
    let arc = &measured.groups[0].beams[0];

    // Each row has an edit of the arc, and whether it is the same beam afterwards.
    type Edit = fn(&mut Beam);
    let rows: [(&str, Edit, bool); 7] = [
        (
            "renamed and rescaled",
            |beam| {
                beam.number = 7;
                beam.name = "Copy".into();
                beam.mu *= 2.0;
            },
            true,
        ),
        (
            "run the other way",
            |beam| beam.control_points.reverse(),
            true,
        ),
        ("cut short", |beam| beam.control_points.truncate(12), true),
        (
            "rounded to half a millimetre",
            |beam| with_leaves(beam, |_, mm| (2.0 * mm).round() / 2.0),
            true,
        ),
        (
            "one leaf is pulled back",
            |beam| with_leaves(beam, |leaf, mm| if leaf == 30 { mm - 5.0 } else { mm }),
            true,
        ),
        (
            "every leaf is 3 mm off",
            |beam| with_leaves(beam, |_, mm| mm + 3.0),
            false,
        ),
        (
            "on another MLC",
            |beam| _ = beam.layers[0].boundaries_mm.pop(),
            false,
        ),
    ];
    for (name, edit, expected) in rows {
        let mut copy = arc.clone();
        edit(&mut copy);
        assert_eq!(
            [is_same_beam(arc, &copy), is_same_beam(&copy, arc)],
            [expected; 2],
            "{name}"
        );
    }

    let mut replan = other.clone();
    replan.groups[0].beams[1] = arc.clone();
    assert_eq!(
        [PLAN, ARC_1, ARC_2].map(|subject| has_beam_of(&replan, &measured, subject)),
        [true, true, false]
    );
    assert!(!has_beam_of(&other, &measured, PLAN));
}
