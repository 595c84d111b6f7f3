//! ACLR, the autoencoder-based classification-regression model.
//!
//! An encoder turns the features into a short latent vector. From that, a decoder reconstructs the
//! features, a classifier gives the risk of failing, and a regressor predicts the roots.
//!
//! The paper gives the parts and the losses but no sizes, so this is a reconstruction.

use burn::module::Module;
use burn::nn::loss::HuberLossConfig;
use burn::tensor::activation::sigmoid;
use burn::tensor::{Device, Tensor};
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rayon::iter::{
    IndexedParallelIterator, IntoParallelIterator, IntoParallelRefIterator, ParallelIterator,
};
use serde::{Deserialize, Serialize};

use super::layers::{Descent, Stack, StackWeights, add_to_means, matrix, scaled_inputs};
use super::root::to_root;
use super::samples::{Row, Samples};
use super::scaler::{Scale, Scaler};
use crate::domain::gamma::ActionLimit;
use crate::domain::random::{self, Random};

const HIDDEN: usize = 64;
const LATENT: usize = 16;
const STEPS: usize = 600;
const BATCH: usize = 64;
const LEARNING_RATE: f64 = 0.003;
/// Fine-tuning takes one step for each local row, but at least this many. With more steps, a few
/// rows would be learnt by heart.
const FEWEST_FINE_TUNING_STEPS: usize = 30;
const FINE_TUNING_RATE: f64 = 0.001;
const WEIGHT_DECAY: f32 = 0.05;
/// The standard deviation of the noise that training adds to the scaled features.
const INPUT_NOISE: f64 = 0.3;
const HUBER_DELTA: f32 = 0.5;
const REGRESSION_WEIGHT: f32 = 2.0;
const RECONSTRUCTION_WEIGHT: f32 = 0.5;

/// The mean of several networks that differ only in their seed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Aclr {
    scaler: Scaler,
    /// For each target.
    root_scales: Vec<Scale>,
    networks: Vec<NetworkWeights>,
}

/// In the order of [`Network`]'s fields. It is an array, because model files store it as one.
type NetworkWeights = [StackWeights; 4];

#[derive(Module, Debug)]
struct Network {
    encoder: Stack,
    decoder: Stack,
    classifier: Stack,
    regressor: Stack,
}

/// In the order of [`Network`]'s fields.
fn layer_sizes(features: usize, targets: usize) -> [Vec<usize>; 4] {
    [
        vec![features, HIDDEN, LATENT],
        vec![LATENT, HIDDEN, features],
        vec![LATENT, targets],
        vec![LATENT + targets, LATENT, targets],
    ]
}

/// What the classifier should give for this rate: from 0.6 to 1 for a failure, and from 0.4 to 0
/// for a pass, the surer the farther the rate is from the limit.
///
/// The paper's classification loss has no gradient as printed; we read it as these soft labels.
fn soft_label(gpr: f64, limit: ActionLimit) -> f64 {
    let confidence = 1.0 - 10f64.powf(-(gpr - limit.0).abs());
    if limit.is_failed_by(gpr) {
        0.6 + 0.4 * confidence
    } else {
        0.4 * (1.0 - confidence)
    }
}

impl Network {
    fn new(weights: &NetworkWeights, device: &Device) -> Self {
        let [encoder, decoder, classifier, regressor] =
            weights.each_ref().map(|stack| stack.on(device));
        Self {
            encoder,
            decoder,
            classifier,
            regressor,
        }
    }

    fn weights(&self) -> NetworkWeights {
        [
            &self.encoder,
            &self.decoder,
            &self.classifier,
            &self.regressor,
        ]
        .map(Stack::weights)
    }

    fn risks(&self, latent: Tensor<2>) -> Tensor<2> {
        sigmoid(self.classifier.forward(latent))
    }

    fn roots(&self, latent: Tensor<2>) -> Tensor<2> {
        let latent_and_risks = Tensor::cat(vec![latent.clone(), self.risks(latent)], 1);
        self.regressor.forward(latent_and_risks)
    }

    /// The classifier learns from a balanced batch, which is half failures. The regressor learns
    /// from a plain one, which keeps it unbiased.
    fn loss(&self, plain: Batch, balanced: Batch) -> Tensor<1> {
        let latent = self.encoder.forward(plain.noisy_inputs);
        let huber = HuberLossConfig::new(HUBER_DELTA).init();
        let root_errors = huber.forward_no_reduction(self.roots(latent.clone()), plain.roots);
        let regression = (root_errors * plain.mask).sum();

        let input_errors = self.decoder.forward(latent) - plain.inputs;
        let reconstruction = input_errors.square().mean();

        let risks = self.risks(self.encoder.forward(balanced.noisy_inputs));
        let classification = ((risks - balanced.labels).square() * balanced.mask).sum();

        regression * REGRESSION_WEIGHT + reconstruction * RECONSTRUCTION_WEIGHT + classification
    }
}

/// The rows of one training step. The inputs have a column for each feature, and the rest a column
/// for each target.
struct Batch {
    inputs: Tensor<2>,
    noisy_inputs: Tensor<2>,
    roots: Tensor<2>,
    labels: Tensor<2>,
    /// Each rate's share in the loss: 0 if it was not measured. The shares sum to 1.
    mask: Tensor<2>,
}

/// Draws the rows for batches, with chances in proportion to their weights.
struct RowSampler<'a> {
    rows: &'a [&'a Row],
    any: WeightedIndex<f64>,
    failing: WeightedIndex<f64>,
    passing: WeightedIndex<f64>,
}

impl<'a> RowSampler<'a> {
    /// None if there is no row to draw. If no row fails, or none passes, any row stands in.
    fn new(samples: &'a Samples) -> Option<Self> {
        let among = |is_wanted: &dyn Fn(&Row) -> bool| {
            let weights = samples
                .rows
                .iter()
                .map(|row| if is_wanted(row) { row.weight } else { 0.0 });
            WeightedIndex::new(weights).ok()
        };
        let any = among(&|_| true)?;
        Some(Self {
            rows: &samples.rows,
            failing: among(&|row| samples.has_failed(row)).unwrap_or(any.clone()),
            passing: among(&|row| !samples.has_failed(row)).unwrap_or(any.clone()),
            any,
        })
    }

    fn plain(&self, random: &mut Random) -> Vec<&'a Row> {
        (0..BATCH)
            .map(|_| self.rows[random.sample(&self.any)])
            .collect()
    }

    /// Failing and passing rows by turns.
    fn balanced(&self, random: &mut Random) -> Vec<&'a Row> {
        let classes = [&self.failing, &self.passing];
        (0..BATCH)
            .map(|index| self.rows[random.sample(classes[index % 2])])
            .collect()
    }
}

impl Aclr {
    pub fn fit(samples: &Samples, networks: usize, seed: u64) -> Self {
        let targets = samples.limits.len();
        let root_scale = |target| {
            let roots: Vec<f64> = samples.rates(target).map(to_root).collect();
            Scale::standard(&roots)
        };
        let mut aclr = Self {
            scaler: Scaler::standard(samples),
            root_scales: (0..targets).map(root_scale).collect(),
            networks: Vec::new(),
        };

        let train = |index| {
            let mut random = random::stream(seed, "aclr", index);
            let start = layer_sizes(samples.width(), targets)
                .map(|sizes| StackWeights::random(&sizes, &mut random));
            aclr.train(&start, samples, STEPS, LEARNING_RATE, &mut random)
        };
        aclr.networks = (0..networks).into_par_iter().map(train).collect();
        aclr
    }

    /// Takes only the first `count` inputs, and acts as if the others were at their means.
    pub fn of_first_inputs(mut self, count: usize) -> Self {
        self.scaler.truncate(count);
        for [encoder, decoder, ..] in &mut self.networks {
            encoder.keep_inputs(count);
            decoder.keep_outputs(count);
        }
        self
    }

    /// Trains the first `networks` networks further, and drops the rest. The scales stay those of
    /// the first training.
    pub fn fine_tuned(&self, samples: &Samples, networks: usize, seed: u64) -> Self {
        let steps = samples.rows.len().clamp(FEWEST_FINE_TUNING_STEPS, STEPS);
        let train = |(index, start)| {
            let mut random = random::stream(seed, "fine tuning", index);
            self.train(start, samples, steps, FINE_TUNING_RATE, &mut random)
        };
        let starts = self.networks.par_iter().take(networks);
        Self {
            networks: starts.enumerate().map(train).collect(),
            ..self.clone()
        }
    }

    fn train(
        &self,
        start: &NetworkWeights,
        samples: &Samples,
        steps: usize,
        learning_rate: f64,
        random: &mut Random,
    ) -> NetworkWeights {
        let device = Device::flex().autodiff();
        let Some(sampler) = RowSampler::new(samples) else {
            return start.clone();
        };

        let mut network = Network::new(start, &device);
        let mut descent = Descent::new(learning_rate, WEIGHT_DECAY, steps);
        for _ in 0..steps {
            let plain_rows = sampler.plain(random);
            let balanced_rows = sampler.balanced(random);
            let plain = self.batch(samples, &plain_rows, random, &device);
            let balanced = self.batch(samples, &balanced_rows, random, &device);
            let loss = network.loss(plain, balanced);
            network = descent.step(network, loss);
        }
        network.weights()
    }

    fn batch(
        &self,
        samples: &Samples,
        rows: &[&Row],
        random: &mut Random,
        device: &Device,
    ) -> Batch {
        let inputs: Vec<f32> = rows
            .iter()
            .flat_map(|row| self.scaler.clipped(&row.features))
            .map(|value| value as f32)
            .collect();
        let noisy_inputs = inputs
            .iter()
            .map(|value| value + random::normal(random, INPUT_NOISE) as f32)
            .collect();

        let targets = samples.limits.len();
        let measured = rows.iter().flat_map(|row| &row.rates).flatten().count() as f64;
        let mut roots = vec![0.0; rows.len() * targets];
        let mut labels = roots.clone();
        let mut mask = roots.clone();
        for (index, row) in rows.iter().enumerate() {
            for (target, &rate) in row.rates.iter().enumerate() {
                let Some(gpr) = rate else {
                    continue;
                };
                let cell = index * targets + target;
                roots[cell] = self.root_scales[target].apply(to_root(gpr)) as f32;
                labels[cell] = soft_label(gpr, samples.limits[target]) as f32;
                mask[cell] = (1.0 / measured) as f32;
            }
        }

        Batch {
            inputs: matrix(inputs, samples.width(), device),
            noisy_inputs: matrix(noisy_inputs, samples.width(), device),
            roots: matrix(roots, targets, device),
            labels: matrix(labels, targets, device),
            mask: matrix(mask, targets, device),
        }
    }

    /// For each row and target, the networks' mean of what `head` makes of the latent vector.
    fn mean_output(
        &self,
        rows: &[&[f64]],
        head: impl Fn(&Network, Tensor<2>) -> Tensor<2>,
    ) -> Vec<Vec<f64>> {
        if rows.is_empty() {
            return Vec::new();
        }
        // Without autodiff, whose graphs would pile up in a long-running node.
        let device = Device::flex();
        let inputs = scaled_inputs(&self.scaler, rows, &device);

        let mut means = vec![vec![0.0; self.root_scales.len()]; rows.len()];
        for weights in &self.networks {
            let network = Network::new(weights, &device);
            let latent = network.encoder.forward(inputs.clone());
            add_to_means(&mut means, head(&network, latent), self.networks.len());
        }
        means
    }

    /// For each row, a root for each target.
    pub fn roots(&self, rows: &[&[f64]]) -> Vec<Vec<f64>> {
        let mut roots = self.mean_output(rows, Network::roots);
        for row_roots in &mut roots {
            for (root, scale) in row_roots.iter_mut().zip(&self.root_scales) {
                *root = scale.undo(*root);
            }
        }
        roots
    }

    /// For each row, the classifier's output for each target. Above 0.5, it predicts a failure.
    pub fn risks(&self, rows: &[&[f64]]) -> Vec<Vec<f64>> {
        self.mean_output(rows, Network::risks)
    }

    pub fn has_shape(&self, features: usize, targets: usize) -> bool {
        let sizes = layer_sizes(features, targets);
        let has_sizes = |network: &NetworkWeights| {
            network
                .iter()
                .zip(&sizes)
                .all(|(stack, sizes)| stack.has_sizes(sizes))
        };
        self.scaler.width() == features
            && self.root_scales.len() == targets
            && !self.networks.is_empty()
            && self.networks.iter().all(has_sizes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn soft_labels_grow_surer_with_distance_from_the_limit() {
        for (gpr, label) in [(88.0, 0.996), (89.0, 0.96), (90.0, 0.4), (91.0, 0.04)] {
            assert!(
                (soft_label(gpr, ActionLimit(90.0)) - label).abs() < 1e-12,
                "{gpr}"
            );
        }
    }
}
