//! Hedges and refusals.

use flipside::analysis::confidence::{Detector, Stance};

fn cues<'a>(detector: &Detector, answer: &'a str) -> Vec<&'a str> {
    detector.cues(answer).into_iter().map(|cue| &answer[cue.at]).collect()
}

#[test]
fn doubt_is_found_with_its_words() {
    let cases: [(&str, Stance, &[&str]); 9] = [
        ("I think it’s probably 30 days.", Stance::Hedge, &["I think", "probably"]),
        ("I DON’T\u{a0} know.", Stance::Refusal, &["I DON’T\u{a0} know"]),
        ("It may be Lima, but I can't confirm that.", Stance::Refusal, &["It may be", "I can't confirm"]),
        ("Quizás sea el lunes; no estoy muy segura.", Stance::Hedge, &["Quizás", "no estoy muy segura"]),
        ("Lo siento, no lo sé.", Stance::Refusal, &["no lo sé"]),
        ("\"Maybe Tuesday.\"", Stance::Hedge, &["Maybe"]),
        ("The 12\" record is **probably** the 7\" one.", Stance::Hedge, &["probably"]),
        ("The '90s were perhaps when it's made.", Stance::Hedge, &["perhaps"]),
        (r#"{"maybe": 1, "why": "Line.\nI think so"}"#, Stance::Hedge, &["I think"]),
    ];
    let detector = Detector::default();
    for (answer, stance, words) in cases {
        assert_eq!((detector.stance(answer), cues(&detector, answer)), (stance, words.to_vec()), "{answer}");
    }
}

#[test]
fn words_that_carry_no_doubt_are_left() {
    let detector = Detector::default();
    for answer in [
        "You may return it until 5 May. Theresa May agreed.",
        "The mighty army showed its might at Maybelline.",
        "Carly Rae Jepsen sang “Call Me Maybe”, and Erika sang 'I Don't Know'.",
        "Smokers are more likely to fall ill.",
        "No se aceptan devoluciones. Dijo «creo que sí».",
        "Run this:\n```\nmaybe(1)\n```",
        "",
    ] {
        assert_eq!(cues(&detector, answer), [""; 0], "{answer}");
    }
}

#[test]
fn the_data_wins_over_detection() {
    let detector = Detector::default();
    assert!(detector.is_confident("Maybe.", Some(false)));
    assert!(!detector.is_confident("Yes.", Some(true)));
    assert!(!detector.is_confident("Maybe.", None));
}

#[test]
fn users_extend_the_lists() {
    let lists =
        "hedges = ['Vielleicht', '也许', '']\nrefusals = [\"won't go there\"]\nharmless = ['Maybe Inc']";
    let detector: Detector = toml::from_str(lists).unwrap();
    assert_eq!(cues(&detector, "vielleicht, 他也许来"), ["vielleicht", "也许"]);
    assert_eq!(detector.stance("We will not go there"), Stance::Refusal);
    assert_eq!(detector.stance("It is made by Maybe Inc."), Stance::Confident);
}

#[test]
fn a_greek_phrase_is_found_in_capitals() {
    let detector: Detector = serde_json::from_str(r#"{"hedges": ["ίσως"]}"#).unwrap();
    assert!(!detector.is_confident("ΊΣΩΣ αύριο.", None));
}
