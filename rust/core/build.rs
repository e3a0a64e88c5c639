//! Sets `cfg(vectors)`, and `cfg(vectors = "ARCH")`, where there are vector paths to compile.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!(r#"cargo::rustc-check-cfg=cfg(vectors, values(none(), "x86_64", "aarch64"))"#);
    let target = |name: &str| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    let arch = target("ARCH");
    let has_neon = target("FEATURE").split(',').any(|feature| feature == "neon");
    let has_vectors =
        arch == "x86_64" || arch == "aarch64" && has_neon && target("ENDIAN") == "little";
    if has_vectors && env::var_os("CARGO_FEATURE_PORTABLE").is_none() {
        println!("cargo::rustc-cfg=vectors");
        println!(r#"cargo::rustc-cfg=vectors="{arch}""#);
    }
}
