//! Beams small enough to work through by hand.

use super::beam::{Axis, Beam};
use super::control_point::{ControlPoint, Layer, Rotation};
use super::setup::BeamSetup;

/// Each layer lists its pairs, as the positions of the left and the right leaf in mm.
pub fn point(gantry_deg: f64, cumulative_weight: f64, layers: &[&[(f64, f64)]]) -> ControlPoint {
    let banks = |pairs: &&[(f64, f64)]| {
        let left_bank = pairs.iter().map(|&(left, _)| left);
        let right_bank = pairs.iter().map(|&(_, right)| right);
        left_bank.chain(right_bank).collect()
    };
    ControlPoint {
        gantry_deg,
        rotation: Rotation::None,
        dose_rate_mu_per_min: None,
        cumulative_weight,
        x_jaws_mm: None,
        y_jaws_mm: None,
        leaves_mm: layers.iter().map(banks).collect(),
    }
}

/// A 6 MV beam. `boundaries` holds each layer's leaf boundaries in mm.
pub fn beam(mu: f64, boundaries: &[&[f64]], control_points: Vec<ControlPoint>) -> Beam {
    Beam {
        number: 1,
        name: "Field 1".into(),
        machine_name: "Linac".into(),
        machine_model: String::new(),
        mu,
        energy_mv: Some(6.0),
        fluence_mode: String::new(),
        has_modifier: false,
        setup: BeamSetup::default(),
        leaf_axis: Axis::X,
        layers: boundaries
            .iter()
            .map(|boundaries_mm| Layer {
                boundaries_mm: boundaries_mm.to_vec(),
            })
            .collect(),
        control_points,
    }
}

fn with_jaws(mut beam: Beam, x_mm: [f64; 2], y_mm: [f64; 2]) -> Beam {
    for point in &mut beam.control_points {
        point.x_jaws_mm = Some(x_mm);
        point.y_jaws_mm = Some(y_mm);
    }
    beam
}

/// A static field of 40 by 30 mm.
pub fn rectangle() -> Beam {
    let pairs = [(-20.0, 20.0); 3];
    let points = vec![point(0.0, 0.0, &[&pairs]), point(0.0, 1.0, &[&pairs])];
    with_jaws(
        beam(100.0, &[&[-15.0, -5.0, 5.0, 15.0]], points),
        [-50.0, 50.0],
        [-15.0, 15.0],
    )
}

/// An arc through 0° whose jaws cut a leaf in each direction, and which starts with a closed pair.
pub fn clipped_arc() -> Beam {
    let points = vec![
        point(350.0, 0.0, &[&[(-10.0, 10.0), (-20.0, 20.0), (0.0, 0.0)]]),
        point(0.0, 40.0, &[&[(-10.0, 0.0), (-5.0, 10.0), (12.0, 16.0)]]),
        point(10.0, 100.0, &[&[(5.0, 30.0), (-5.0, 15.0), (-10.0, 10.0)]]),
    ];
    with_jaws(
        beam(100.0, &[&[-15.0, -5.0, 5.0, 15.0]], points),
        [-25.0, 25.0],
        [-10.0, 15.0],
    )
}

/// One pair, whose three intervals are limited by gantry, dose rate and leaf speed in turn.
pub fn timed_arc() -> Beam {
    let points = vec![
        point(0.0, 0.0, &[&[(-10.0, 10.0)]]),
        point(3.0, 2.0, &[&[(-8.0, 10.0)]]),
        point(6.0, 12.0, &[&[(-2.0, 15.0)]]),
        point(7.0, 13.0, &[&[(-2.0, 25.0)]]),
    ];
    beam(13.0, &[&[-5.0, 5.0]], points)
}

/// Two layers, offset by half a leaf.
pub fn two_layers() -> Beam {
    let layers: [&[(f64, f64)]; 2] = [
        &[(-10.0, 10.0), (-20.0, 5.0)],
        &[(0.0, 0.0), (-15.0, 8.0), (-30.0, 30.0)],
    ];
    let points = vec![point(0.0, 0.0, &layers), point(0.0, 1.0, &layers)];
    beam(
        50.0,
        &[&[-10.0, 0.0, 10.0], &[-15.0, -5.0, 5.0, 15.0]],
        points,
    )
}
