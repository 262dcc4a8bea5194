//! Search by meaning with real models. They are fetched from Hugging Face once, and kept in the build folder.

use std::path::Path;

use notefold::meaning::{DEFAULT_MODEL, Model, Pace};
use serde_json::json;

use crate::meaning::{embed_command, outcome};
use crate::sandbox::Sandbox;

const NOTES: &[(&str, &str)] = &[
    ("Garage.md", "The mechanic replaced the brake pads and changed the oil."),
    ("Sunday.md", "Mix flour, water and yeast, let it rise overnight and put it in a hot oven."),
    ("Rex.md", "The vet vaccinated our puppy and trimmed his claws."),
    ("Money.md", "File the income tax return before April and keep every receipt."),
];

/// `reference` has the first components of three unit vectors, as sentence-transformers 6.3 computes them.
fn check(name: &str, reference: [[f32; 6]; 3], queries: &[(&str, &str)]) {
    let (sandbox, cache) = (Sandbox::bare(NOTES), Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    let (mut embed, mut serve) = (embed_command(&sandbox, &["--model", name]), sandbox.command(&[]));
    for command in [&mut embed, &mut serve] {
        command.env("XDG_CACHE_HOME", &cache).env("LOCALAPPDATA", &cache).env("HF_HUB_CACHE", &sandbox.home);
    }
    assert_eq!(outcome(embed).unwrap()["embedded_passages"], NOTES.len());
    let mut server = sandbox.connect(serve);
    for (query, path) in queries {
        assert_eq!(server.ok("search_notes", json!({"query": query, "mode": "ranked"}))["total"], 0, "{query}");
        assert_eq!(server.ok("search_notes", json!({"query": query}))["notes"][0]["path"], *path, "{query}");
    }

    let model = Model::load(&cache.join("notefold/models").join(name.replace('/', "--"))).unwrap();
    let too_long = "Knead the dough. ".repeat(100);
    let texts = ["The car needs a new engine.", "Crème brûlée für zwei, 東京で `make -j4` 🌱", &too_long];
    for (vector, expected) in model.embed_passages(&texts, Pace::AllCores).unwrap().iter().zip(reference) {
        let agrees = vector.iter().zip(expected).all(|(ours, theirs)| (ours - theirs).abs() < 1e-4);
        assert!(agrees, "{:?} should be {expected:?}", &vector[..expected.len()]);
    }
}

#[test]
fn the_default_model_finds_other_words() {
    let reference = [
        [-0.09283, 0.06093, 0.00357, 0.0037, -0.01362, 0.00661],
        [0.03455, 0.06883, 0.09569, -0.04252, -0.0566, 0.00064],
        [-0.08529, -0.06474, 0.06623, -0.02017, -0.13838, 0.02278],
    ];
    let queries = [("car maintenance", "Garage.md"), ("bread recipe", "Sunday.md"), ("dog health", "Rex.md")];
    check(DEFAULT_MODEL, reference, &queries);
}

#[test]
fn a_multilingual_model_finds_across_languages() {
    let reference = [
        [-0.00084, 0.02404, -0.04168, 0.02945, 0.01424, 0.04812],
        [-0.02081, 0.03188, -0.02905, -0.02995, -0.04018, -0.08139],
        [0.03048, 0.075, 0.04846, -0.01435, -0.09574, -0.03019],
    ];
    let queries = [("Brot backen", "Sunday.md"), ("声明所得税", "Money.md"), ("прививка собаке", "Rex.md")];
    check("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", reference, &queries);
}
