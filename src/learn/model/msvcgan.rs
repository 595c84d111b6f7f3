//! MSVCGAN, the ACLR paper's multi-site variational autoencoder (VAE) CycleGAN.
//!
//! It learns one latent space for the metrics of all sites, and sees no passing rate. Each site has
//! a generator, which encodes and decodes its metrics, and a discriminator, which tells its real
//! metrics from those translated from another site.
//!
//! The paper gives the parts and the losses but no sizes or weights, so this is a reconstruction.

use std::ops::Range;

use burn::module::Module;
use burn::tensor::{Device, Tensor};
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use super::layers::{Descent, Stack, StackWeights, add_to_means, matrix, scaled_inputs};
use super::samples::Samples;
use super::scaler::Scaler;
use crate::domain::random::{self, Random};

const HIDDEN: usize = 48;
pub const LATENT: usize = 16;
const BATCH: usize = 48;
const SHARED_STEPS: usize = 400;
const STEPS_PER_SITE: usize = 80;
/// With fewer sites than this, training takes as many steps as for this many.
const FEWEST_SITES_COUNTED: usize = 6;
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
    /// For each site.
    generators: Vec<GeneratorWeights>,
}

struct GeneratorWeights {
    encoder: StackWeights,
    decoder: StackWeights,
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
    by_site: Vec<Generator>,
}

#[derive(Module, Debug)]
struct Discriminators {
    by_site: Vec<Stack>,
}

fn squared_error(a: Tensor<2>, b: Tensor<2>) -> Tensor<1> {
    (a - b).square().mean()
}

/// The label that a discriminator should give a site's real metrics.
const REAL: f32 = 1.0;
/// The label that it should give metrics that were translated from another site.
const FAKE: f32 = 0.0;

/// How far a discriminator's scores are from a label: by least squares, as in CycleGAN.
fn scored_as(scores: Tensor<2>, label: f32) -> Tensor<1> {
    (scores - label).square().mean()
}

impl Generator {
    fn new(weights: &GeneratorWeights, device: &Device) -> Self {
        Self {
            encoder: weights.encoder.on(device),
            decoder: weights.decoder.on(device),
        }
    }

    fn weights(&self) -> GeneratorWeights {
        GeneratorWeights {
            encoder: self.encoder.weights(),
            decoder: self.decoder.weights(),
        }
    }

    /// The latent vectors' means.
    fn latent(&self, inputs: Tensor<2>) -> Tensor<2> {
        self.encoder.forward(inputs).narrow(1, 0, LATENT)
    }
}

/// A batch after its way through a generator and back.
struct Autoencoded {
    latent_mean: Tensor<2>,
    vae_loss: Tensor<1>,
}

/// What both stages of training work with.
struct Trainer {
    scaler: Scaler,
    weights: LossWeights,
    random: Random,
    device: Device,
}

impl Trainer {
    fn draw_batch(&mut self, site: &Samples) -> Tensor<2> {
        let rows: Vec<&[f64]> = (0..BATCH)
            .filter_map(|_| site.rows.choose(&mut self.random))
            .map(|row| row.features.as_slice())
            .collect();
        scaled_inputs(&self.scaler, &rows, &self.device)
    }

    fn autoencode(&mut self, generator: &Generator, inputs: Tensor<2>) -> Autoencoded {
        let encoded = generator.encoder.forward(inputs.clone());
        let mean = encoded.clone().narrow(1, 0, LATENT);
        let log_variance = encoded.narrow(1, LATENT, LATENT);

        let noise = (0..BATCH * LATENT)
            .map(|_| random::normal(&mut self.random, 1.0) as f32)
            .collect();
        let noise = matrix(noise, LATENT, &self.device);
        let drawn = mean.clone() + (log_variance.clone() * 0.5).exp() * noise;

        // The Kullback-Leibler divergence from the standard normal.
        let divergence =
            (mean.clone().square() + log_variance.clone().exp() - log_variance - 1.0).mean() * 0.5;
        let reconstruction = squared_error(generator.decoder.forward(drawn), inputs);
        Autoencoded {
            latent_mean: mean,
            vae_loss: reconstruction * self.weights.reconstruction
                + divergence * self.weights.divergence,
        }
    }

    /// The first stage: one autoencoder for all sites. Every site's generator starts as a copy of
    /// it, so that a latent vector means the same to each.
    fn train_shared(&mut self, all_sites: &Samples) -> Generator {
        let width = self.scaler.width();
        let start = GeneratorWeights {
            encoder: StackWeights::random(&[width, HIDDEN, 2 * LATENT], &mut self.random),
            decoder: StackWeights::random(&[LATENT, HIDDEN, width], &mut self.random),
        };

        let mut shared = Generator::new(&start, &self.device);
        let mut descent = Descent::new(SHARED_RATE, 0.0, SHARED_STEPS);
        for _ in 0..SHARED_STEPS {
            let inputs = self.draw_batch(all_sites);
            let loss = self.autoencode(&shared, inputs).vae_loss;
            shared = descent.step(shared, loss);
        }
        shared
    }

    fn random_discriminator(&mut self) -> Stack {
        let sizes = [self.scaler.width(), HIDDEN, 1];
        StackWeights::random(&sizes, &mut self.random).on(&self.device)
    }

    /// The second stage: each site in turn translates a batch to another site, chosen at random.
    fn train_translation(&mut self, sites: &[Samples], shared: &Generator) -> Generators {
        let mut generators = Generators {
            by_site: sites
                .iter()
                .map(|_| Generator::new(&shared.weights(), &self.device))
                .collect(),
        };
        if sites.len() <= 1 {
            return generators;
        }
        let mut discriminators = Discriminators {
            by_site: sites.iter().map(|_| self.random_discriminator()).collect(),
        };

        let steps = STEPS_PER_SITE * sites.len().max(FEWEST_SITES_COUNTED);
        let mut generator_descent = Descent::new(RATE, 0.0, steps);
        let mut discriminator_descent = Descent::new(RATE, 0.0, steps);
        for from in (0..sites.len()).cycle().take(steps) {
            let to = (from + self.random.random_range(1..sites.len())) % sites.len();
            let source = &generators.by_site[from];
            let destination = &generators.by_site[to];
            let discriminator = &discriminators.by_site[to];

            // The generators learn to fool the discriminator, and to translate back what they made.
            let inputs = self.draw_batch(&sites[from]);
            let autoencoded = self.autoencode(source, inputs.clone());
            let fake = destination.decoder.forward(autoencoded.latent_mean);
            let translated_back = source.decoder.forward(destination.latent(fake.clone()));
            let cycle = squared_error(translated_back, inputs);
            let adversarial = scored_as(discriminator.forward(fake.clone()), REAL);
            let loss = autoencoded.vae_loss
                + adversarial * self.weights.adversarial
                + cycle * self.weights.cycle;
            generators = generator_descent.step(generators, loss);

            // The discriminator learns to tell the translation from the real thing.
            let real = self.draw_batch(&sites[to]);
            let loss = scored_as(discriminator.forward(real), REAL)
                + scored_as(discriminator.forward(fake.detach()), FAKE);
            discriminators = discriminator_descent.step(discriminators, loss);
        }
        generators
    }
}

impl Msvcgan {
    /// No site may be empty.
    pub fn fit(sites: &[Samples], seed: u64) -> Self {
        Self::fit_with(sites, WEIGHTS, seed)
    }

    fn fit_with(sites: &[Samples], weights: LossWeights, seed: u64) -> Self {
        let all_sites = Samples::new(sites.iter().flat_map(|site| site.rows.iter().copied()), &[]);
        let mut trainer = Trainer {
            scaler: Scaler::standard(&all_sites),
            weights,
            random: random::stream(seed, "msvcgan", 0),
            device: Device::flex().autodiff(),
        };

        let shared = trainer.train_shared(&all_sites);
        let generators = trainer.train_translation(sites, &shared);
        Self {
            scaler: trainer.scaler,
            generators: generators.by_site.iter().map(Generator::weights).collect(),
        }
    }

    /// The mean of these sites' encoders.
    pub fn encoder(&self, sites: Range<usize>) -> Encoder {
        Encoder {
            scaler: self.scaler.clone(),
            stacks: self.generators[sites]
                .iter()
                .map(|generator| generator.encoder.clone())
                .collect(),
        }
    }
}

impl Encoder {
    /// Each row's latent vector.
    pub fn encode(&self, rows: &[&[f64]]) -> Vec<Vec<f64>> {
        if rows.is_empty() {
            return Vec::new();
        }
        let device = Device::flex();
        let mut means = vec![vec![0.0; LATENT]; rows.len()];
        for stack in &self.stacks {
            let inputs = scaled_inputs(&self.scaler, rows, &device);
            let latent = stack.on(&device).forward(inputs).narrow(1, 0, LATENT);
            add_to_means(&mut means, latent, self.stacks.len());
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
    use crate::learn::model::layers::values;

    /// Two causes drive six metrics. At the second site, two of the metrics are shifted by three
    /// standard deviations.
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

    #[derive(Debug)]
    struct Outcome {
        reconstruction_error: f32,
        cycle_error: f32,
        /// Of telling the first site from the second by the nearer mean; 0.5 is chance.
        accuracy_before: f32,
        accuracy_after: f32,
        /// Of the latent distributions from the standard normal.
        divergence: f32,
    }

    /// The share of the 400 rows that lie nearer to their own set's mean than to the other's.
    fn accuracy(first: &Tensor<2>, second: &Tensor<2>) -> f32 {
        let first_mean = first.clone().mean_dim(0);
        let second_mean = second.clone().mean_dim(0);
        // Positive for a row that is nearer to the first mean.
        let leads = |rows: &Tensor<2>| {
            let to_first = (rows.clone() - first_mean.clone()).square();
            let to_second = (rows.clone() - second_mean.clone()).square();
            values((to_second - to_first).sum_dim(1))
        };
        let right_in_first = leads(first).iter().filter(|lead| **lead > 0.0).count();
        let right_in_second = leads(second).iter().filter(|lead| **lead < 0.0).count();
        (right_in_first + right_in_second) as f32 / 400.0
    }

    /// One row's part in the mean divergence, from its latent means and log variances.
    fn divergence(encoded: &[f32]) -> f32 {
        let (means, log_variances) = encoded.split_at(LATENT);
        let terms = (0..LATENT)
            .map(|at| means[at].powi(2) + log_variances[at].exp() - log_variances[at] - 1.0);
        terms.sum::<f32>() / 400.0
    }

    fn outcome(weights: LossWeights) -> Outcome {
        let device = Device::flex();
        let rows = [0, 1].map(site);
        let sites = rows.each_ref().map(|rows| Samples::new(rows, &[]));
        let gan = Msvcgan::fit_with(&sites, weights, 1);

        let source = Generator::new(&gan.generators[0], &device);
        let destination = Generator::new(&gan.generators[1], &device);
        let inputs = scaled_inputs(&gan.scaler, &sites[0].features(), &device);
        let real = scaled_inputs(&gan.scaler, &sites[1].features(), &device);
        let fake = destination.decoder.forward(source.latent(inputs.clone()));

        let error = |outputs| values(squared_error(outputs, inputs.clone()))[0];
        Outcome {
            reconstruction_error: error(source.decoder.forward(source.latent(inputs.clone()))),
            cycle_error: error(source.decoder.forward(destination.latent(fake.clone()))),
            accuracy_before: accuracy(&inputs, &real),
            accuracy_after: accuracy(&fake, &real),
            divergence: values(source.encoder.forward(inputs.clone()))
                .chunks(2 * LATENT)
                .map(divergence)
                .sum(),
        }
    }

    /// Errors are in units of the metrics' variance.
    #[test]
    fn each_loss_does_its_job() {
        let all = outcome(WEIGHTS);
        assert!(all.accuracy_before > 0.95, "{all:?}");
        assert!(all.accuracy_after < 0.7, "{all:?}");
        assert!(all.reconstruction_error < 0.05, "{all:?}");
        assert!(all.cycle_error < 0.05, "{all:?}");

        let without = outcome(LossWeights {
            adversarial: 0.0,
            ..WEIGHTS
        });
        assert!(without.accuracy_after > 0.85, "{without:?}");

        let without = outcome(LossWeights {
            cycle: 0.0,
            ..WEIGHTS
        });
        assert!(
            without.cycle_error > 3.0 * all.cycle_error,
            "{without:?} {all:?}"
        );

        let without = outcome(LossWeights {
            reconstruction: 0.0,
            ..WEIGHTS
        });
        assert!(
            without.reconstruction_error > 3.0 * all.reconstruction_error,
            "{without:?} {all:?}"
        );

        let without = outcome(LossWeights {
            divergence: 0.0,
            ..WEIGHTS
        });
        assert!(
            without.divergence > 2.0 * all.divergence,
            "{without:?} {all:?}"
        );
    }
}
