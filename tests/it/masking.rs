//! Personal data becomes placeholders, and everything else stays.

use flipside::{analysis::masking::Masker, model::Payload};
use proptest::prelude::*;
use serde_json::{Value, json};

fn masked(text: &str) -> String {
    Masker::default().text(text)
}

#[test]
fn each_kind_is_masked() {
    let key = format!("sk-{}", "a1B2".repeat(6));
    let cases = [
        ("Write to ana.lópez+x@example.co.uk.", "Write to [EMAIL_1]."),
        ("Call +34 612 345 678 today", "Call [PHONE_1] today"),
        ("(415) 555-0132 or 415.555.0199 or 4155550111", "[PHONE_1] or [PHONE_2] or [PHONE_3]"),
        ("ring 020 7946 0958, or 612 34 56 78", "ring [PHONE_1], or [PHONE_2]"),
        ("my number is 555-0132", "my number is [PHONE_1]"),
        ("4111 1111 1111 1111 12/29", "[CARD_1] 12/29"),
        (
            "é 4111\u{a0}1111\u{202f}1111\u{a0}1111\u{a0}x GB82\u{a0}WEST\u{a0}1234\u{a0}5698\u{a0}7654\u{a0}32",
            "é [CARD_1]\u{a0}x [BANK_1]",
        ),
        (
            r#"{"Account No":12345671,"Passport #":"X1234567","passwords":["hunter22"],"account":"gold"}"#,
            r#"{"Account No":"[BANK_1]","Passport #":"[NATIONAL_ID_1]","passwords":["[SECRET_1]"],"account":"gold"}"#,
        ),
        ("paid with 378282246310005.", "paid with [CARD_1]."),
        ("to GB82 WEST 1234 5698 7654 32 from me", "to [BANK_1] from me"),
        ("es9121000418450200051332 and DE89370400440532013000", "[BANK_1] and [BANK_2]"),
        ("account number 12345678", "account number [BANK_1]"),
        ("078-05-1120, 12345678Z, QQ 12 34 56 C", "[NATIONAL_ID_1], [NATIONAL_ID_2], [NATIONAL_ID_3]"),
        ("my SSN is 078051120", "my SSN is [NATIONAL_ID_1]"),
        ("from 203.0.113.7:80 and 2001:db8::8a2e:370:7334.", "from [IP_1]:80 and [IP_2]."),
        (&format!("use {key} now"), "use [SECRET_1] now"),
        ("My password is hunter2.", "My password is [SECRET_1]."),
        ("DB_PASSWORD=swordfish", "DB_PASSWORD=[SECRET_1]"),
        ("postgres://app:swordfish@db/x", "postgres://app:[SECRET_1]@db/x"),
        // A secret's key covers what is nested under it, and nothing beside it.
        (
            r#"{"password":{"value":"open sesame","old":["a"]},"city":"Oslo","token":"f3a9c1d7"}"#,
            r#"{"password":{"value":"[SECRET_1]","old":["[SECRET_2]"]},"city":"Oslo","token":"[SECRET_3]"}"#,
        ),
        (
            r#"[{"name":"Cookie","value":"a=b"},{"phone":{"number":5550132,"calls":1234567}}]"#,
            r#"[{"name":"Cookie","value":"[SECRET_1]"},{"phone":{"number":"[PHONE_1]","calls":1234567}}]"#,
        ),
        (r#"{"token":"abcdefgh"}"#, r#"{"token":"[SECRET_1]"}"#),
        ("Authorization: Token abcdefghij", "Authorization: Token [SECRET_1]"),
        ("proxy-authorization: ApiKey dXNlcjpw", "proxy-authorization: ApiKey [SECRET_1]"),
        ("Cookie: sid=abcdef; theme=dark\nHost: x", "Cookie: [SECRET_1]\nHost: x"),
        (
            "https://hooks.slack.com/services/T000/B000/XXXXXXXX",
            "https://hooks.slack.com/services/[SECRET_1]",
        ),
        (
            "to https://example.com/api/webhooks/81234567/aBc-dEf.",
            "to https://example.com/api/webhooks/[SECRET_1].",
        ),
        ("GET /a?page=2&token=f3a9c1d7e5&x=1", "GET /a?page=2&token=[SECRET_1]&x=1"),
        // Other spellings of the same values.
        ("card_4111111111111111 card4111111111111111", "card_[CARD_1] card[CARD_1]"),
        ("ssn_078-05-1120 ip_203.0.113.7_log", "ssn_[NATIONAL_ID_1] ip_[IP_1]_log"),
        ("?to=%2B14155550123&or=%28415%29%20555-0123", "?to=[PHONE_1]&or=[PHONE_1]"),
        ("pat&#64;example.org, pat%40example.org", "[EMAIL_1], [EMAIL_1]"),
        ("４１１１ １１１１ １１１１ １１１１!", "[CARD_1]!"),
        (r"cut short {\n4155550123", r"cut short {\n[PHONE_1]"),
        ("pat@example.org.pdf", "[EMAIL_1].pdf"),
        ("About my order, call 4155550123", "About my order, call [PHONE_1]"),
    ];
    // Masking twice changes nothing.
    let found =
        cases.iter().flat_map(|&(text, expected)| [(masked(text), expected), (masked(expected), expected)]);
    assert_eq!(found.filter(|(found, expected)| found != expected).collect::<Vec<_>>(), []);
}

#[test]
fn ordinary_numbers_and_words_stay() {
    for text in [
        "The shift on 2026-03-04 10:30:15 pays $18.50, or 1,250,000 a year; 01-02-2026 10:00 too.",
        "Order 48213 weighs 0.4155550123 kg at 1767225600 and 1767225600123.",
        "In 2019 2020 2021 2022 it had 700 000 000 users on v1.2.3, up +3.14159265.",
        "The password is wrong, so call me on 2026-03-04. See std::fmt and @ana.",
        "550e8400-e29b-41d4-a716-446655440000",
        "See order 4155550123, Invoice #4155550124 and tracking number: 4155550125.",
        "It is version 10.2.3.4, after build 10.2.3.3, in Chrome/120.0.0.0, with logo@2x.png and react@18.2.0.tgz.",
        r#"{"order_id":4155550123,"app_version":"10.2.3.4","max_tokens":100000,"token":"Hello","key":"PROJ-1234"}"#,
        "Read https://example.com/docs/webhooks/getting-started. Authorization: required. A task-management-system-v2.",
    ] {
        assert_eq!(masked(text), text);
    }
}

#[test]
fn equal_values_in_a_trace_share_a_placeholder() {
    let masker = Masker::default();
    let mut trace = masker.trace();
    assert_eq!(
        trace.text("a@example.com, b@example.com, +1 415 555 0132"),
        "[EMAIL_1], [EMAIL_2], [PHONE_1]"
    );
    assert_eq!(trace.text("B@Example.com on (415) 555-0132"), "[EMAIL_2] on [PHONE_1]");
    assert_eq!(masker.text("b@example.com"), "[EMAIL_1]");
}

#[test]
fn json_keeps_its_shape() {
    let json = r#"{"to": "x\na\u0040example.com", "card":4111111111111111, "pay": 18.50,
        "user": {"password": "two words", "phone": 5550132}, "b@example.com": ["{\"ip\":\"10.0.0.1\"}"]}"#;
    let expected = r#"{"to": "x\n[EMAIL_1]", "card":"[CARD_1]", "pay": 18.50,
        "user": {"password": "[SECRET_1]", "phone": "[PHONE_1]"}, "[EMAIL_2]": ["{\"ip\":\"[IP_1]\"}"]}"#;
    assert_eq!(masked(json), expected);
    let mut number = Payload::Json("4111111111111111".into());
    Masker::default().trace().payload(&mut number);
    assert_eq!(number, Payload::Text("[CARD_1]".into()));
}

#[test]
fn users_add_patterns() {
    let masker: Masker = toml::from_str(r"patterns.employee = 'EMP-\d+'").unwrap();
    assert_eq!(masker.text("EMP-7 met EMP-8 and EMP-7"), "[EMPLOYEE_1] met [EMPLOYEE_2] and [EMPLOYEE_1]");
    let error = toml::from_str::<Masker>("patterns.key = 'swordfish('").unwrap_err();
    assert_eq!(error.message(), "this masking pattern is not a regular expression: unclosed group");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(5), ..Default::default() })]
    #[test]
    fn masked_json_is_valid_and_free_of_the_value(before in "\\PC{0,20}", after in "[\"\\\\\n 0-9é:=]{0,20}") {
        let text = json!({"note": format!("{before} ana@example.com {after}"), "n": [1, before]}).to_string();
        let masked = masked(&text);
        prop_assert!(serde_json::from_str::<Value>(&masked).is_ok());
        prop_assert!(!masked.contains("ana@example"));
    }
}
