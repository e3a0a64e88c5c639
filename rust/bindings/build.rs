//! Sets PyO3's `cfg`s for the Python that the module is built for, and `cfg(known_layout)` where
//! that Python's objects are laid out as `objects/layout` says.

use std::env;
use std::ops::RangeInclusive;

use pyo3_build_config::{GilUsed, PythonAbiKind, PythonImplementation};

/// The minor versions of CPython 3 that the layouts have been checked and tested against.
const KNOWN_VERSIONS: RangeInclusive<u8> = 11..=15;

fn main() {
    pyo3_build_config::use_pyo3_cfgs();
    println!("cargo::rustc-check-cfg=cfg(known_layout)");
    let python = pyo3_build_config::get();
    let abi = python.target_abi();
    let target_has = |name, value| env::var(name).is_ok_and(|found| found == value);
    if abi.implementation() == PythonImplementation::CPython
        && abi.kind() == PythonAbiKind::VersionSpecific(GilUsed::GilEnabled)
        && (abi.version().major == 3 && KNOWN_VERSIONS.contains(&abi.version().minor))
        && python.build_flags().0.is_empty()
        && target_has("CARGO_CFG_TARGET_POINTER_WIDTH", "64")
        && target_has("CARGO_CFG_TARGET_ENDIAN", "little")
        && env::var_os("CARGO_FEATURE_PORTABLE").is_none()
    {
        println!("cargo::rustc-cfg=known_layout");
    }
}
