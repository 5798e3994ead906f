//! x
#![allow(dead_code)]
mod engine;
mod file;
mod host;
mod import;
mod language;
mod plan;
mod workspace;
