//! Checked runs. Each fault is planted in a kernel that has a right twin.

mod cases;
mod programs;
