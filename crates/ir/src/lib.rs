//! A small SSA form and the work-group passes on it.
