//! Runs commands on the processor's cores.
