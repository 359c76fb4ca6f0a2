// The service's errors and warnings in the page's words. Its own are for programs and their
// operators, and name flags, fields and settings that the page does not have.

const ADVICE = /--[a-z]|TOLKA_|_lang\b|Retry-After|(GET|POST) \/|`tolka /;
const ASK = "Whoever runs the service can change that.";

/** Keeps the sentences that state facts, and puts `advice` in place of the others. */
const advising = (advice) => (message) => {
  const facts = message.split(/(?<=\.) (?=[A-Z`-])/).filter((each) => !ADVICE.test(each));
  return [...facts, advice].join(" ").trim();
};

const NO_GLOSSARY = "The chosen glossary is gone from the service. Choose another, or none.";
const SPLIT = advising("Split it into parts.");

const ERRORS = {
  rate_limited: advising(""),
  body_too_large: advising("This is more than the service takes at once. Split it into parts."),
  file_too_large: SPLIT,
  too_large: SPLIT,
  too_many_characters: SPLIT,
  too_many_elements: SPLIT,
  glossary_too_large: advising("Use a smaller one."),
  too_many_jobs: "The service keeps no more files for you. Delete one that is done.",
  too_many_beams: "This service does not search for alternatives.",
  deadline_exceeded: advising("Try a shorter text, or send it as a file."),
  unsupported_language: "The service does not translate between these languages.",
  model_unavailable: advising("Choose other languages, or try again later."),
  unknown_job:
    "The service does not have this file. It has expired, was deleted, or is another key's.",
  job_lost: "The service has lost this file. Send it again.",
  unknown_glossary: NO_GLOSSARY,
  unknown_memory: NO_GLOSSARY.replace("glossary", "memory"),
  glossary_mismatch: "The glossary does not fit these languages. Choose the language of the text.",
  glossaries_unsafe: `This service cannot keep glossaries safely. ${ASK}`,
  memories_unsafe: `This service cannot keep memories safely. ${ASK}`,
  host_not_allowed: `The service does not answer at this address. ${ASK}`,
  origin_not_allowed: `The service does not take requests from this address. ${ASK}`,
  chat_failed: advising(""),
  chat_unavailable: advising(""),
  other_source: "That is not the original of this translation: its sentences differ.",
};

const WARNINGS = {
  unsupported_language: advising("If that is wrong, choose its language above."),
  stale_translation: advising("Correct it in the file."),
};

// Beside a mark, and in the editor. The service's message quotes the sentence, which is in view.
const REASONS = {
  low_confidence: ["unsure", "The model is unsure of this sentence, or has lost a name in it."],
  wrong_language: ["wrong language", "This is not in the language that you chose."],
  truncated: ["cut off", "The translation is cut off."],
  repetition: ["repeated", "The model repeated itself, and the repetition was removed."],
  number_changed: ["number differs", "A number, a currency or a time differs from the source."],
  implausible_length: ["odd length", "This is too short or too long to be complete and true."],
  untranslated: ["not translated", "This, or a part of it, was left untranslated."],
  unreadable_word: ["unreadable word"],
  unwritable_word: ["word left out", "The model cannot spell a word, and left it out."],
  term_missing: ["term missing", "A term of the glossary is missing."],
  protected_span_moved: [
    "check the order",
    "Code, a link or a placeholder may be in the wrong place.",
  ],
  tag_misplaced: ["check the formatting", "Bold, a link or the like may be on the wrong words."],
  text_overflow: ["too long", "This does not fit its place. A shorter wording would."],
  refused: ["refused", "The model would not translate this."],
  not_a_translation: ["not a translation", "The model may have answered or obeyed the sentence."],
  extra_text: ["text removed", "The model wrote more than a translation, and that was removed."],
  context_dropped: ["without context", "The model failed with the context, and did without it."],
  unsupported_language: ["other language"],
  correction_incomplete: [
    "code missing",
    "The correction lacks some code, a placeholder or an image. Spell it as the source does.",
  ],
};

function reworded(table, { code, message }) {
  const words = code ? (table[code] ?? message) : advising(""); // DeepL's routes give no code
  return typeof words === "function" ? words(message) : words;
}

export const explain = (error) =>
  error.code || error.status ? reworded(ERRORS, error) : error.message;

export const explainWarning = (warning) => reworded(WARNINGS, warning);

export const shortReason = ({ code }) => REASONS[code]?.[0] ?? code.replaceAll("_", " ");

export const fullReason = (warning) => REASONS[warning.code]?.[1] ?? explainWarning(warning);
