//! Why a program that is otherwise sound cannot be compiled for a Vulkan device.

use crate::error::Error;

#[derive(Debug, thiserror::Error)]
pub enum VulkanError {
    #[error("kernel {name} cannot run on this device: {cause}")]
    Kernel { name: String, cause: String },
    #[error(
        "the value of the variable {0} depends on an address in a way that no loader can compute"
    )]
    Initialiser(String),
}

impl From<VulkanError> for Error {
    fn from(error: VulkanError) -> Self {
        Self::Generator(Box::new(error))
    }
}
