//! The ACLR paper's multi-site VAE CycleGAN: a generator and a discriminator for each site, around one latent space.
//!
//! The paper gives the parts and the losses but no sizes or weights, so this is a reconstruction. It sees no passing rate.

use burn::module::Module;
use burn::tensor::{Device, Tensor};
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use super::Samples;
use super::layers::{Descent, Stack, StackWeights, matrix, values};
use super::scaler::Scaler;
use crate::domain::random::{self, Random};

const HIDDEN: usize = 48;
pub const LATENT: usize = 16;
const BATCH: usize = 48;
/// All generators start as one autoencoder of all sites, so that a latent vector means the same to each.
const SHARED_STEPS: usize = 400;
const STEPS_PER_SITE: usize = 80;
const SHARED_RATE: f64 = 0.006;
const RATE: f64 = 0.003;

#[derive(Debug, Clone, Copy)]
struct LossWeights {
    reconstruction: f32,
    divergence: f32,
    adversarial: f32,
    cycle: f32,
}

const WEIGHTS: LossWeights = LossWeights {
    reconstruction: 1.0,
    divergence: 0.01,
    adversarial: 1.0,
    cycle: 1.0,
};

pub struct Msvcgan {
    scaler: Scaler,
    /// Each site's encoder and decoder.
    generators: Vec<[StackWeights; 2]>,
}

/// From metrics to the latent vector: the mean over one or more sites' encoders.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Encoder {
    scaler: Scaler,
    stacks: Vec<StackWeights>,
}

#[derive(Module, Debug)]
struct Generator {
    /// Gives the latent vector's mean, and then its log variance.
    encoder: Stack,
    decoder: Stack,
}

#[derive(Module, Debug)]
struct Generators {
    each: Vec<Generator>,
}

#[derive(Module, Debug)]
struct Discriminators {
    each: Vec<Stack>,
}

fn squared_error(a: Tensor<2>, b: Tensor<2>) -> Tensor<1> {
    (a - b).square().mean()
}

/// Least squares, as in CycleGAN: 1 is real and 0 is fake.
fn scored_as(scores: Tensor<2>, label: f32) -> Tensor<1> {
    (scores - label).square().mean()
}

fn scaled(scaler: &Scaler, rows: &[&[f64]], device: &Device) -> Tensor<2> {
    matrix(
        rows.iter()
            .flat_map(|row| scaler.clipped(row))
            .map(|value| value as f32)
            .collect(),
        scaler.width(),
        device,
    )
}

impl Generator {
    fn new([encoder, decoder]: &[StackWeights; 2], device: &Device) -> Self {
        Self {
            encoder: encoder.on(device),
            decoder: decoder.on(device),
        }
    }

    fn weights(&self) -> [StackWeights; 2] {
        [self.encoder.weights(), self.decoder.weights()]
    }

    fn latent(&self, inputs: Tensor<2>) -> Tensor<2> {
        self.encoder.forward(inputs).narrow(1, 0, LATENT)
    }

    /// The latent means, and the VAE's loss.
    fn autoencode(
        &self,
        inputs: Tensor<2>,
        weights: LossWeights,
        random: &mut Random,
        device: &Device,
    ) -> (Tensor<2>, Tensor<1>) {
        let encoded = self.encoder.forward(inputs.clone());
        let (mean, log_variance) = (
            encoded.clone().narrow(1, 0, LATENT),
            encoded.narrow(1, LATENT, LATENT),
        );
        let noise = matrix(
            (0..BATCH * LATENT)
                .map(|_| random::normal(random, 1.0) as f32)
                .collect(),
            LATENT,
            device,
        );
        let drawn = mean.clone() + (log_variance.clone() * 0.5).exp() * noise;
        let divergence =
            (mean.clone().square() + log_variance.clone().exp() - log_variance - 1.0).mean() * 0.5;
        (
            mean,
            squared_error(self.decoder.forward(drawn), inputs) * weights.reconstruction
                + divergence * weights.divergence,
        )
    }
}

impl Msvcgan {
    /// No site may be empty.
    pub fn fit(sites: &[Samples], seed: u64) -> Self {
        Self::fit_with(sites, WEIGHTS, seed)
    }

    fn fit_with(sites: &[Samples], weights: LossWeights, seed: u64) -> Self {
        let all = Samples::new(sites.iter().flat_map(|site| site.rows.iter().copied()), &[]);
        let (scaler, width, device) = (
            Scaler::standard(&all),
            all.width(),
            Device::flex().autodiff(),
        );
        let random = &mut random::stream(seed, "msvcgan", 0);
        let batch = |site: &Samples, random: &mut Random| {
            let rows: Vec<&[f64]> = (0..BATCH)
                .filter_map(|_| Some(site.rows.choose(random)?.features.as_slice()))
                .collect();
            scaled(&scaler, &rows, &device)
        };
        let start = [[width, HIDDEN, 2 * LATENT], [LATENT, HIDDEN, width]]
            .map(|sizes| StackWeights::random(&sizes, random));
        let (mut shared, mut descent) = (
            Generator::new(&start, &device),
            Descent::new(SHARED_RATE, 0.0, SHARED_STEPS),
        );
        for _ in 0..SHARED_STEPS {
            let (_, loss) = shared.autoencode(batch(&all, random), weights, random, &device);
            shared = descent.step(shared, loss);
        }
        let mut generators = Generators {
            each: sites
                .iter()
                .map(|_| Generator::new(&shared.weights(), &device))
                .collect(),
        };
        let mut discriminators = Discriminators {
            each: sites
                .iter()
                .map(|_| StackWeights::random(&[width, HIDDEN, 1], random).on(&device))
                .collect(),
        };
        let steps = if sites.len() > 1 {
            STEPS_PER_SITE * sites.len().max(6)
        } else {
            0
        };
        let [mut generating, mut discriminating] = [(); 2].map(|()| Descent::new(RATE, 0.0, steps));
        for from in (0..sites.len()).cycle().take(steps) {
            let to = (from + random.random_range(1..sites.len())) % sites.len();
            let (own, other, judge) = (
                &generators.each[from],
                &generators.each[to],
                &discriminators.each[to],
            );
            let inputs = batch(&sites[from], random);
            let (latent, vae) = own.autoencode(inputs.clone(), weights, random, &device);
            let fake = other.decoder.forward(latent);
            let cycle = squared_error(own.decoder.forward(other.latent(fake.clone())), inputs);
            let adversarial = scored_as(judge.forward(fake.clone()), 1.0);
            generators = generating.step(
                generators,
                vae + adversarial * weights.adversarial + cycle * weights.cycle,
            );
            let telling_apart = scored_as(judge.forward(batch(&sites[to], random)), 1.0)
                + scored_as(judge.forward(fake.detach()), 0.0);
            discriminators = discriminating.step(discriminators, telling_apart);
        }
        Self {
            scaler,
            generators: generators.each.iter().map(Generator::weights).collect(),
        }
    }

    pub fn encoder(&self, sites: std::ops::Range<usize>) -> Encoder {
        Encoder {
            scaler: self.scaler.clone(),
            stacks: self.generators[sites]
                .iter()
                .map(|[encoder, _]| encoder.clone())
                .collect(),
        }
    }
}

impl Encoder {
    pub fn encode(&self, rows: &[&[f64]]) -> Vec<Vec<f64>> {
        let (mut means, device) = (vec![vec![0.0; LATENT]; rows.len()], Device::flex());
        for stack in self.stacks.iter().filter(|_| !rows.is_empty()) {
            let latent = values(
                stack
                    .on(&device)
                    .forward(scaled(&self.scaler, rows, &device))
                    .narrow(1, 0, LATENT),
            );
            means
                .iter_mut()
                .flatten()
                .zip(latent)
                .for_each(|(mean, value)| *mean += f64::from(value) / self.stacks.len() as f64);
        }
        means
    }

    pub fn has_shape(&self, features: usize) -> bool {
        self.scaler.width() == features
            && !self.stacks.is_empty()
            && self
                .stacks
                .iter()
                .all(|stack| stack.has_sizes(&[features, HIDDEN, 2 * LATENT]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::model::Row;

    /// Two causes drive six metrics. The second site's are shifted by three standard deviations in two of them.
    fn site(index: usize) -> Vec<Row> {
        let mut random = random::stream(5, "site", index);
        let row = |plan| {
            let [a, b, noise] = [1.0, 1.0, 0.1].map(|sd| random::normal(&mut random, sd));
            let shift = 3.0 * index as f64;
            Row {
                features: vec![a + shift, b - shift, a + b, a - b, a + noise, b - noise],
                rates: vec![],
                weight: 1.0,
                plan,
                group: plan,
            }
        };
        (0..200).map(row).collect()
    }

    struct Outcome {
        reconstruction_error: f32,
        cycle_error: f32,
        /// Of telling the first site from the second by the nearer mean; 0.5 is chance.
        accuracy_before: f32,
        accuracy_after: f32,
        /// Of the latent distributions from the standard normal.
        divergence: f32,
    }

    fn outcome(weights: LossWeights) -> Outcome {
        let (rows, device) = ([0, 1].map(site), Device::flex());
        let sites = rows.each_ref().map(|rows| Samples::new(rows, &[]));
        let gan = Msvcgan::fit_with(&sites, weights, 1);
        let [own, other] = [0, 1].map(|site| Generator::new(&gan.generators[site], &device));
        let [inputs, target] = sites
            .each_ref()
            .map(|site| scaled(&gan.scaler, &site.features(), &device));
        let fake = other.decoder.forward(own.latent(inputs.clone()));
        let accuracy = |rows: &Tensor<2>| {
            let [a, b] = [rows, &target].map(|rows| rows.clone().mean_dim(0));
            let leads = |rows: &Tensor<2>| {
                values(
                    ((rows.clone() - b.clone()).square() - (rows.clone() - a.clone()).square())
                        .sum_dim(1),
                )
            };
            (leads(rows).iter().filter(|lead| **lead > 0.0).count()
                + leads(&target).iter().filter(|lead| **lead < 0.0).count()) as f32
                / 400.0
        };
        let divergence = |row: &[f32]| {
            (0..LATENT)
                .map(|at| row[at].powi(2) + row[LATENT + at].exp() - row[LATENT + at] - 1.0)
                .sum::<f32>()
                / 400.0
        };
        let error = |outputs| values(squared_error(outputs, inputs.clone()))[0];
        Outcome {
            reconstruction_error: error(own.decoder.forward(own.latent(inputs.clone()))),
            cycle_error: error(own.decoder.forward(other.latent(fake.clone()))),
            accuracy_before: accuracy(&inputs),
            accuracy_after: accuracy(&fake),
            divergence: values(own.encoder.forward(inputs.clone()))
                .chunks(2 * LATENT)
                .map(divergence)
                .sum(),
        }
    }

    /// Errors are in units of the metrics' variance.
    #[test]
    fn each_loss_does_its_job() {
        let all = outcome(WEIGHTS);
        assert!(
            all.accuracy_before > 0.95 && all.accuracy_after < 0.7,
            "{} to {}",
            all.accuracy_before,
            all.accuracy_after
        );
        assert!(
            all.reconstruction_error < 0.05 && all.cycle_error < 0.05,
            "{} {}",
            all.reconstruction_error,
            all.cycle_error
        );
        let without = outcome(LossWeights {
            adversarial: 0.0,
            ..WEIGHTS
        })
        .accuracy_after;
        assert!(without > 0.85, "{without}");
        let without = outcome(LossWeights {
            cycle: 0.0,
            ..WEIGHTS
        })
        .cycle_error;
        assert!(
            without > 3.0 * all.cycle_error,
            "{without} {}",
            all.cycle_error
        );
        let without = outcome(LossWeights {
            reconstruction: 0.0,
            ..WEIGHTS
        })
        .reconstruction_error;
        assert!(
            without > 3.0 * all.reconstruction_error,
            "{without} {}",
            all.reconstruction_error
        );
        let without = outcome(LossWeights {
            divergence: 0.0,
            ..WEIGHTS
        })
        .divergence;
        assert!(
            without > 2.0 * all.divergence,
            "{without} {}",
            all.divergence
        );
    }
}
