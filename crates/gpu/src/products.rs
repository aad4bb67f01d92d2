//! Keeps single precision in matrix products and convolutions.

use burn::{prelude::*, tensor::DType};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Products {
    /// The back end multiplies in single precision.
    Whole,
    /// On CUDA, burn rounds both factors to the 11 bits of TF32, and has no switch against that. It would move the outputs by
    /// 1e-3, and swap a graph network's neighbours. So each factor is split into its first 8 bits and the rest.
    Split,
}

impl Products {
    /// `product` is linear in both factors.
    pub fn of<B: Backend, const AXES: usize>(
        self,
        [left, right]: [Tensor<B, AXES>; 2],
        product: impl Fn(Tensor<B, AXES>, Tensor<B, AXES>) -> Tensor<B, AXES>,
    ) -> Tensor<B, AXES> {
        if self == Self::Whole {
            return product(left, right);
        }
        // The gradients flow through the rests.
        let [left_head, right_head] =
            [&left, &right].map(|factor| factor.clone().detach().cast(DType::BF16).cast(DType::F32));
        product(left_head.clone(), right_head.clone())
            + product(left_head.clone(), right.clone() - right_head)
            + product(left - left_head, right)
    }
}

#[cfg(test)]
mod tests {
    use burn::backend::Flex;

    use super::*;
    use crate::storage::download_values;

    fn matrix(values: Vec<f32>) -> Tensor<Flex, 2> {
        Tensor::from_data(TensorData::new(values, [16, 16]), &Default::default())
    }

    fn in_tf32(left: Tensor<Flex, 2>, right: Tensor<Flex, 2>) -> Tensor<Flex, 2> {
        let cut = |value: &f32| f32::from_bits(value.to_bits() & !0x1fff);
        let [left, right] = [left, right].map(|factor| matrix(download_values(factor).iter().map(cut).collect()));
        left.matmul(right)
    }

    #[test]
    fn split_factors_keep_their_precision_in_tf32() {
        let factors = [0.7_f32, 1.3].map(|step| matrix((0..256).map(|at| (step * at as f32).sin()).collect()));
        let exact = Products::Whole.of(factors.clone(), Tensor::matmul);
        let [whole, split] = [Products::Whole, Products::Split]
            .map(|products| (products.of(factors.clone(), in_tf32) - exact.clone()).abs().max().into_scalar());
        assert!(whole > 5e-4 && split < whole / 50.0, "{whole}, {split}");
    }
}
