//! x
#![allow(dead_code)]
mod engine;
