//! The fluence behind one leaf pair.

/// The stretch of one leaf row that is open.
#[derive(Clone, Copy)]
pub struct Opening {
    pub left_mm: f64,
    pub right_mm: f64,
}

impl Opening {
    pub fn overlap(self, other: Self) -> Self {
        Self {
            left_mm: self.left_mm.max(other.left_mm),
            right_mm: self.right_mm.min(other.right_mm),
        }
    }
}

/// Sums openings along one row. For speed it records only the step up or down at each end of an
/// opening, shared between the two nearest pixels.
#[derive(Clone)]
pub struct RowSum {
    steps: Vec<f32>,
}

impl RowSum {
    /// For a row of this many pixels of 1 mm, centred on the axis.
    pub fn new(width: usize) -> Self {
        Self {
            steps: vec![0.0; width + 2],
        }
    }

    pub fn add(&mut self, opening: Opening, mu: f64) {
        if opening.right_mm <= opening.left_mm {
            return;
        }
        self.add_step(opening.left_mm, mu);
        self.add_step(opening.right_mm, -mu);
    }

    fn add_step(&mut self, x_mm: f64, step: f64) {
        let width = (self.steps.len() - 2) as f64;
        let position = (x_mm + width / 2.0).clamp(0.0, width);
        let pixel = position as usize;
        let fraction = position - pixel as f64;
        self.steps[pixel] += (step * (1.0 - fraction)) as f32;
        self.steps[pixel + 1] += (step * fraction) as f32;
    }

    /// The fluence in each pixel: the running sum of the steps.
    pub fn profile(mut self) -> Vec<f32> {
        let mut sum = 0.0;
        for value in &mut self.steps {
            sum += *value;
            *value = sum;
        }
        self.steps
    }
}
