//! Tests that reach the driver through the ICD loader.
