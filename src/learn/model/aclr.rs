//! The autoencoder-based classification-regression model.
//!
//! The paper gives the parts and the losses but no sizes, so this is a reconstruction.

use burn::module::Module;
use burn::nn::loss::HuberLossConfig;
use burn::tensor::activation::sigmoid;
use burn::tensor::{Device, Tensor};
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::layers::{Descent, Stack, StackWeights, matrix, values};
use super::scaler::{Scale, Scaler};
use super::{Samples, to_root};
use crate::domain::gamma::ActionLimit;
use crate::domain::random::{self, Random};

const HIDDEN: usize = 64;
const LATENT: usize = 16;
const STEPS: usize = 600;
const BATCH: usize = 64;
const LEARNING_RATE: f64 = 0.003;
/// One step for each local row, and at least this many: longer, a few rows are learnt by heart.
const FEWEST_FINE_TUNING_STEPS: usize = 30;
const FINE_TUNING_RATE: f64 = 0.001;
const WEIGHT_DECAY: f32 = 0.05;
const INPUT_NOISE: f64 = 0.3;
const HUBER_DELTA: f32 = 0.5;
const REGRESSION_WEIGHT: f32 = 2.0;
const RECONSTRUCTION_WEIGHT: f32 = 0.5;

/// The mean of several networks that differ only in their seed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Aclr {
    scaler: Scaler,
    root_scales: Vec<Scale>,
    networks: Vec<[StackWeights; 4]>,
}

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

/// The paper's classification loss has no gradient as printed; we read it as soft labels.
fn soft_label(gpr: f64, limit: ActionLimit) -> f64 {
    let confidence = 1.0 - 10f64.powf(-(gpr - limit.0).abs());
    if limit.is_failed_by(gpr) {
        0.6 + 0.4 * confidence
    } else {
        0.4 * (1.0 - confidence)
    }
}

impl Network {
    fn new(weights: &[StackWeights; 4], device: &Device) -> Self {
        let [encoder, decoder, classifier, regressor] =
            weights.each_ref().map(|stack| stack.on(device));
        Self {
            encoder,
            decoder,
            classifier,
            regressor,
        }
    }

    fn risks(&self, latent: Tensor<2>) -> Tensor<2> {
        sigmoid(self.classifier.forward(latent))
    }

    fn roots(&self, latent: Tensor<2>) -> Tensor<2> {
        self.regressor
            .forward(Tensor::cat(vec![latent.clone(), self.risks(latent)], 1))
    }

    /// The classifier sees a batch that is half failures; the regressor a plain one, which keeps it unbiased.
    fn loss(&self, plain: Batch, balanced: Batch) -> Tensor<1> {
        let latent = self.encoder.forward(plain.noisy_inputs);
        let huber = HuberLossConfig::new(HUBER_DELTA).init();
        let regression = (huber.forward_no_reduction(self.roots(latent.clone()), plain.roots)
            * plain.mask)
            .sum();
        let reconstruction = (self.decoder.forward(latent) - plain.inputs)
            .square()
            .mean();
        let risks = self.risks(self.encoder.forward(balanced.noisy_inputs));
        let classification = ((risks - balanced.labels).square() * balanced.mask).sum();
        regression * REGRESSION_WEIGHT + reconstruction * RECONSTRUCTION_WEIGHT + classification
    }
}

struct Batch {
    inputs: Tensor<2>,
    noisy_inputs: Tensor<2>,
    roots: Tensor<2>,
    labels: Tensor<2>,
    /// 0 for a rate that was not measured; sums to 1.
    mask: Tensor<2>,
}

impl Aclr {
    pub fn fit(samples: &Samples, networks: usize, seed: u64) -> Self {
        let root_scale = |target| {
            Scale::standard(
                &samples
                    .measured(target)
                    .map(|(_, gpr)| to_root(gpr))
                    .collect::<Vec<_>>(),
            )
        };
        let root_scales = (0..samples.limits.len()).map(root_scale).collect();
        let mut aclr = Self {
            scaler: Scaler::standard(samples),
            root_scales,
            networks: Vec::new(),
        };
        let train = |index| {
            let mut random = random::stream(seed, "aclr", index);
            let start = layer_sizes(samples.width(), samples.limits.len())
                .map(|sizes| StackWeights::random(&sizes, &mut random));
            aclr.train(&start, samples, STEPS, LEARNING_RATE, &mut random)
        };
        aclr.networks = (0..networks).into_par_iter().map(train).collect();
        aclr
    }

    /// With all further inputs fixed at their means.
    pub fn of_first_inputs(mut self, count: usize) -> Self {
        self.scaler.truncate(count);
        for [encoder, decoder, ..] in &mut self.networks {
            encoder.keep_inputs(count);
            decoder.keep_outputs(count);
        }
        self
    }

    /// Its first so many networks, trained further. The scales stay those of the first training.
    pub fn fine_tuned(&self, samples: &Samples, networks: usize, seed: u64) -> Self {
        let train = |(index, start)| {
            self.train(
                start,
                samples,
                samples.rows.len().clamp(FEWEST_FINE_TUNING_STEPS, STEPS),
                FINE_TUNING_RATE,
                &mut random::stream(seed, "fine tuning", index),
            )
        };
        Self {
            networks: self
                .networks
                .par_iter()
                .take(networks)
                .enumerate()
                .map(train)
                .collect(),
            ..self.clone()
        }
    }

    fn train(
        &self,
        start: &[StackWeights; 4],
        samples: &Samples,
        steps: usize,
        rate: f64,
        random: &mut Random,
    ) -> [StackWeights; 4] {
        let device = Device::flex().autodiff();
        let drawing = |failed: Option<bool>| {
            let weights = samples.rows.iter().map(|row| {
                if failed.is_none_or(|failed| failed == samples.has_failed(row)) {
                    row.weight
                } else {
                    0.0
                }
            });
            WeightedIndex::new(weights).ok()
        };
        let Some(any) = drawing(None) else {
            return start.clone();
        };
        let classes = [true, false].map(|failed| drawing(Some(failed)).unwrap_or(any.clone()));
        let mut network = Network::new(start, &device);
        let mut descent = Descent::new(rate, WEIGHT_DECAY, steps);
        for _ in 0..steps {
            let plain: Vec<usize> = (0..BATCH).map(|_| random.sample(&any)).collect();
            let balanced: Vec<usize> = (0..BATCH)
                .map(|index| random.sample(&classes[index % 2]))
                .collect();
            let [plain, balanced] =
                [plain, balanced].map(|rows| self.batch(samples, &rows, random, &device));
            let loss = network.loss(plain, balanced);
            network = descent.step(network, loss);
        }
        [
            &network.encoder,
            &network.decoder,
            &network.classifier,
            &network.regressor,
        ]
        .map(Stack::weights)
    }

    fn batch(
        &self,
        samples: &Samples,
        picked: &[usize],
        random: &mut Random,
        device: &Device,
    ) -> Batch {
        let rows = || picked.iter().map(|&index| samples.rows[index]);
        let inputs: Vec<f32> = rows()
            .flat_map(|row| self.scaler.clipped(&row.features))
            .map(|value| value as f32)
            .collect();
        let noisy = inputs
            .iter()
            .map(|value| value + random::normal(random, INPUT_NOISE) as f32)
            .collect();
        let per_rate = |value: &dyn Fn(usize, f64) -> f64| {
            let rates = rows().flat_map(|row| row.rates.iter().enumerate());
            matrix(
                rates
                    .map(|(target, rate)| rate.map_or(0.0, |gpr| value(target, gpr) as f32))
                    .collect(),
                samples.limits.len(),
                device,
            )
        };
        let measured = rows().flat_map(|row| row.rates.iter().flatten()).count() as f64;
        Batch {
            inputs: matrix(inputs, samples.width(), device),
            noisy_inputs: matrix(noisy, samples.width(), device),
            roots: per_rate(&|target, gpr| self.root_scales[target].apply(to_root(gpr))),
            labels: per_rate(&|target, gpr| soft_label(gpr, samples.limits[target])),
            mask: per_rate(&|_, _| 1.0 / measured),
        }
    }

    /// Without autodiff, whose graphs would pile up in a long-running node.
    fn mean_output(
        &self,
        rows: &[&[f64]],
        head: impl Fn(&Network, Tensor<2>) -> Tensor<2>,
    ) -> Vec<Vec<f64>> {
        if rows.is_empty() {
            return Vec::new();
        }
        let device = Device::flex();
        let inputs = rows
            .iter()
            .flat_map(|row| self.scaler.clipped(row))
            .map(|value| value as f32)
            .collect();
        let inputs = matrix(inputs, self.scaler.width(), &device);
        let mut means = vec![vec![0.0; self.root_scales.len()]; rows.len()];
        for weights in &self.networks {
            let network = Network::new(weights, &device);
            let outputs = values(head(&network, network.encoder.forward(inputs.clone())));
            means
                .iter_mut()
                .flatten()
                .zip(outputs)
                .for_each(|(mean, output)| *mean += f64::from(output) / self.networks.len() as f64);
        }
        means
    }

    pub fn roots(&self, rows: &[&[f64]]) -> Vec<Vec<f64>> {
        let unscaled = |roots: Vec<f64>| {
            roots
                .into_iter()
                .zip(&self.root_scales)
                .map(|(root, scale)| scale.undo(root))
                .collect()
        };
        self.mean_output(rows, Network::roots)
            .into_iter()
            .map(unscaled)
            .collect()
    }

    /// The classifier's own output; above 0.5 it calls a failure.
    pub fn risks(&self, rows: &[&[f64]]) -> Vec<Vec<f64>> {
        self.mean_output(rows, Network::risks)
    }

    pub fn has_shape(&self, features: usize, targets: usize) -> bool {
        let sizes = layer_sizes(features, targets);
        (self.scaler.width(), self.root_scales.len()) == (features, targets)
            && !self.networks.is_empty()
            && self.networks.iter().all(|network| {
                network
                    .iter()
                    .zip(&sizes)
                    .all(|(stack, sizes)| stack.has_sizes(sizes))
            })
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
