//! burn's linear layers, with weights from our own generator and in our own file form.
//!
//! burn's generator is global, so concurrent trainings that used it would not be repeatable.

use burn::module::{Module, Param};
use burn::nn::Linear;
use burn::optim::{AdamWConfig, GradientsParams, ModuleOptimizer};
use burn::tensor::activation::sigmoid;
use burn::tensor::{Device, Tensor, TensorData};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::floats::Floats;
use crate::domain::random::Random;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Weights {
    weight: Floats,
    bias: Floats,
}

/// Linear layers with GELU between them.
#[derive(Module, Debug)]
pub struct Stack {
    layers: Vec<Linear>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StackWeights(Vec<Weights>);

pub fn matrix(values: Vec<f32>, columns: usize, device: &Device) -> Tensor<2> {
    let rows = values.len() / columns;
    Tensor::from_data(TensorData::new(values, [rows, columns]), device)
}

pub fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.into_data().iter().collect()
}

impl StackWeights {
    /// Uniform within 1 / sqrt(inputs), as burn and PyTorch start a layer.
    pub fn random(sizes: &[usize], random: &mut Random) -> Self {
        let layer = |&[inputs, outputs]: &[usize; 2]| {
            let bound = 1.0 / (inputs as f32).sqrt();
            let mut draw = |count: usize| {
                Floats(
                    (0..count)
                        .map(|_| random.random_range(-bound..bound))
                        .collect(),
                )
            };
            Weights {
                weight: draw(inputs * outputs),
                bias: draw(outputs),
            }
        };
        Self(sizes.array_windows().map(layer).collect())
    }

    /// As if the first layer's further inputs were 0.
    pub fn keep_inputs(&mut self, count: usize) {
        self.0
            .iter_mut()
            .take(1)
            .for_each(|first| first.weight.0.truncate(count * first.bias.0.len()));
    }

    pub fn keep_outputs(&mut self, count: usize) {
        if let Some(last) = self.0.last_mut() {
            last.weight.0 = last
                .weight
                .0
                .chunks(last.bias.0.len())
                .flat_map(|row| &row[..count])
                .copied()
                .collect();
            last.bias.0.truncate(count);
        }
    }

    pub fn has_sizes(&self, sizes: &[usize]) -> bool {
        let expected = sizes
            .array_windows()
            .map(|[inputs, outputs]| (inputs * outputs, *outputs));
        self.0
            .iter()
            .map(|layer| (layer.weight.0.len(), layer.bias.0.len()))
            .eq(expected)
    }

    pub fn on(&self, device: &Device) -> Stack {
        let linear = |layer: &Weights| Linear {
            weight: Param::from_tensor(matrix(layer.weight.0.clone(), layer.bias.0.len(), device)),
            bias: Some(Param::from_tensor(Tensor::from_data(
                TensorData::new(layer.bias.0.clone(), [layer.bias.0.len()]),
                device,
            ))),
        };
        Stack {
            layers: self.0.iter().map(linear).collect(),
        }
    }
}

/// Hendrycks and Gimpel's sigmoid form; with the exact one, a third of training goes on the error function.
fn gelu(input: Tensor<2>) -> Tensor<2> {
    input.clone() * sigmoid(input * 1.702)
}

impl Stack {
    pub fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        self.layers
            .iter()
            .enumerate()
            .fold(input, |input, (index, layer)| {
                layer.forward(if index == 0 { input } else { gelu(input) })
            })
    }

    pub fn weights(&self) -> StackWeights {
        let weights = |layer: &Linear| Weights {
            weight: Floats(values(layer.weight.val())),
            bias: Floats(
                layer
                    .bias
                    .as_ref()
                    .map(|bias| values(bias.val()))
                    .unwrap_or_default(),
            ),
        };
        StackWeights(self.layers.iter().map(weights).collect())
    }
}

/// AdamW with a rate that decays along a cosine.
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
        let rate = self.first_rate
            * (1.0 + (std::f64::consts::PI * self.done as f64 / self.steps as f64).cos())
            / 2.0;
        self.done += 1;
        let gradients = GradientsParams::from_grads(loss.backward(), &module);
        self.optimiser.step(rate, module, gradients)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropping_inputs_and_outputs_leaves_the_others_as_they_were() {
        let (mut weights, device) = (
            StackWeights::random(&[3, 4, 3], &mut crate::domain::random::stream(1, "", 0)),
            Device::flex(),
        );
        let whole = values(
            weights
                .on(&device)
                .forward(matrix(vec![0.5, -1.0, 0.0], 3, &device)),
        );
        weights.keep_inputs(2);
        weights.keep_outputs(2);
        let kept = values(
            weights
                .on(&device)
                .forward(matrix(vec![0.5, -1.0], 2, &device)),
        );
        assert!(
            weights.has_sizes(&[2, 4, 2])
                && kept
                    .iter()
                    .zip(whole)
                    .all(|(kept, whole)| (kept - whole).abs() < 1e-6)
        );
    }
}
