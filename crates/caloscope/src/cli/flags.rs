//! The library names options in its own way. Here they become the command line's flags.

use caloscope_core::spell_options;

pub fn with_flags(text: &str) -> String {
    spell_options(text, |name, value| {
        let flag = match name {
            "output" => "-o".to_owned(),
            "shortcuts" => "--no-shortcuts".to_owned(),
            _ => format!("--{}", name.replace('_', "-")),
        };
        value.map_or(flag.clone(), |value| format!("{flag} {value}"))
    })
}
