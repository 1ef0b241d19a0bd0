//! Runs the `sorrel` command on made-up machines. `UPDATE_EXPECT=1` rewrites the snapshots.

mod advice;
mod build;
mod check;
mod commands;
mod cts;
mod doctor;
mod examples;
mod hardware;
mod info;
mod loading;
mod machine;
mod needs;
mod programs;
mod selftest;
