//! burn's linear layers, with weights that we draw and store ourselves.
//!
//! burn's random generator is global, so concurrent trainings that used it would not be repeatable.

use std::f64::consts::PI;

use burn::module::{Module, Param};
use burn::nn::Linear;
use burn::optim::{AdamWConfig, GradientsParams, ModuleOptimizer};
use burn::tensor::activation::sigmoid;
use burn::tensor::{Device, Tensor, TensorData};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::floats::Floats;
use super::scaler::Scaler;
use crate::domain::random::Random;

/// One linear layer, as it is stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Weights {
    /// A row for each input, with a column for each output.
    weight: Floats,
    /// For each output.
    bias: Floats,
}

/// Linear layers with GELU between them.
#[derive(Module, Debug)]
pub struct Stack {
    layers: Vec<Linear>,
}

/// A [`Stack`], as it is stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StackWeights(Vec<Weights>);

/// From values that are listed row by row.
pub fn matrix(values: Vec<f32>, columns: usize, device: &Device) -> Tensor<2> {
    let rows = values.len() / columns;
    Tensor::from_data(TensorData::new(values, [rows, columns]), device)
}

/// A tensor's values, row by row.
pub fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.into_data().iter().collect()
}

/// The rows' features as a network takes them: scaled and clipped.
pub fn scaled_inputs(scaler: &Scaler, rows: &[&[f64]], device: &Device) -> Tensor<2> {
    let inputs = rows
        .iter()
        .flat_map(|row| scaler.clipped(row))
        .map(|value| value as f32)
        .collect();
    matrix(inputs, scaler.width(), device)
}

/// Adds one network's outputs to the running mean over `networks` of them.
pub fn add_to_means(means: &mut [Vec<f64>], outputs: Tensor<2>, networks: usize) {
    for (mean, output) in means.iter_mut().flatten().zip(values(outputs)) {
        *mean += f64::from(output) / networks as f64;
    }
}

impl Weights {
    /// Uniform within 1 / sqrt(inputs), as burn and PyTorch start a layer.
    fn random(inputs: usize, outputs: usize, random: &mut Random) -> Self {
        let bound = 1.0 / (inputs as f32).sqrt();
        let mut draw = |count: usize| {
            let values = (0..count).map(|_| random.random_range(-bound..bound));
            Floats(values.collect())
        };
        Self {
            weight: draw(inputs * outputs),
            bias: draw(outputs),
        }
    }

    fn of(layer: &Linear) -> Self {
        let weight = values(layer.weight.val());
        let bias = match &layer.bias {
            Some(bias) => values(bias.val()),
            None => Vec::new(),
        };
        Self {
            weight: Floats(weight),
            bias: Floats(bias),
        }
    }

    fn outputs(&self) -> usize {
        self.bias.0.len()
    }

    fn on(&self, device: &Device) -> Linear {
        let weight = matrix(self.weight.0.clone(), self.outputs(), device);
        let bias = TensorData::new(self.bias.0.clone(), [self.outputs()]);
        Linear {
            weight: Param::from_tensor(weight),
            bias: Some(Param::from_tensor(Tensor::from_data(bias, device))),
        }
    }
}

impl StackWeights {
    /// `sizes` gives the number of inputs, and then each layer's number of outputs.
    pub fn random(sizes: &[usize], random: &mut Random) -> Self {
        let layers = sizes
            .array_windows()
            .map(|&[inputs, outputs]| Weights::random(inputs, outputs, random));
        Self(layers.collect())
    }

    /// Drops all but the first `count` inputs. The stack then acts as if the others were 0.
    pub fn keep_inputs(&mut self, count: usize) {
        if let Some(first) = self.0.first_mut() {
            first.weight.0.truncate(count * first.outputs());
        }
    }

    /// Drops all but the first `count` outputs.
    pub fn keep_outputs(&mut self, count: usize) {
        if let Some(last) = self.0.last_mut() {
            let rows = last.weight.0.chunks(last.outputs());
            last.weight.0 = rows.flat_map(|row| &row[..count]).copied().collect();
            last.bias.0.truncate(count);
        }
    }

    pub fn has_sizes(&self, sizes: &[usize]) -> bool {
        let expected = sizes
            .array_windows()
            .map(|[inputs, outputs]| (inputs * outputs, *outputs));
        let actual = self
            .0
            .iter()
            .map(|layer| (layer.weight.0.len(), layer.outputs()));
        actual.eq(expected)
    }

    /// Loads the weights into layers that can compute.
    pub fn on(&self, device: &Device) -> Stack {
        Stack {
            layers: self.0.iter().map(|layer| layer.on(device)).collect(),
        }
    }
}

/// Hendrycks and Gimpel's sigmoid form. With the exact one, a third of the training time goes on
/// the error function.
fn gelu(input: Tensor<2>) -> Tensor<2> {
    input.clone() * sigmoid(input * 1.702)
}

impl Stack {
    pub fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        let mut signal = input;
        for (index, layer) in self.layers.iter().enumerate() {
            if index > 0 {
                signal = gelu(signal);
            }
            signal = layer.forward(signal);
        }
        signal
    }

    pub fn weights(&self) -> StackWeights {
        StackWeights(self.layers.iter().map(Weights::of).collect())
    }
}

/// Gradient descent by AdamW, with a learning rate that decays along a cosine.
pub struct Descent {
    optimiser: ModuleOptimizer,
    first_rate: f64,
    steps: usize,
    done: usize,
}

impl Descent {
    pub fn new(first_rate: f64, weight_decay: f32, steps: usize) -> Self {
        Self {
            optimiser: AdamWConfig::new().with_weight_decay(weight_decay).init(),
            first_rate,
            steps,
            done: 0,
        }
    }

    pub fn step<M: Module>(&mut self, module: M, loss: Tensor<1>) -> M {
        let angle = PI * self.done as f64 / self.steps as f64;
        let rate = self.first_rate * (1.0 + angle.cos()) / 2.0;
        self.done += 1;
        let gradients = GradientsParams::from_grads(loss.backward(), &module);
        self.optimiser.step(rate, module, gradients)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::random;

    #[test]
    fn dropping_inputs_and_outputs_leaves_the_others_as_they_were() {
        let device = Device::flex();
        let mut weights = StackWeights::random(&[3, 4, 3], &mut random::stream(1, "", 0));
        let inputs = matrix(vec![0.5, -1.0, 0.0], 3, &device);
        let whole = values(weights.on(&device).forward(inputs));

        weights.keep_inputs(2);
        weights.keep_outputs(2);
        let inputs = matrix(vec![0.5, -1.0], 2, &device);
        let kept = values(weights.on(&device).forward(inputs));

        assert!(weights.has_sizes(&[2, 4, 2]));
        for (kept, whole) in kept.iter().zip(whole) {
            assert!((kept - whole).abs() < 1e-6);
        }
    }
}
