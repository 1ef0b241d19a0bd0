//! What a device with texture units keeps for an image.

use sorrel_protocol::abi::Textures;

/// The runtime drops it when no command uses the image, and before the image's memory is freed.
pub trait ImageTextures: Send + Sync {
    /// What goes in the image's descriptor.
    fn fields(&self) -> Textures;
}
