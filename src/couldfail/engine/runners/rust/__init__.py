"""Rust, tested with `cargo test`."""
