// A translation as its sentences, some of which the user has replaced by an alternative.

/**
 * Each is {source, text, confidence, warnings, start, end}, counted in code points of the text.
 * Markup is one piece, since the API lists its sentences without their tags.
 */
export function locateSentences(request, translation) {
  const { text } = translation;
  const whole = { ...translation, source: request.text };
  const located = [];
  let [done, end] = [0, 0]; // the same position, in UTF-16 units and in code points
  for (const sentence of translation.sentences ?? [whole]) {
    const index = text.indexOf(sentence.text, done);
    if (index < 0) continue;
    const start = end + length(text.slice(done, index));
    [done, end] = [index + sentence.text.length, start + length(sentence.text)];
    located.push({ ...sentence, start, end });
  }
  return located;
}

/** The text, with each sentence's `choice` in its place. A replaced sentence has no links. */
export function withChoices(translation, sentences) {
  const characters = Array.from(translation.text);
  const links = translation.alignment ?? [];
  const edited = { text: "", alignment: [], pieces: [] };
  let [done, shift] = [0, 0];
  for (const sentence of sentences) {
    const text = sentence.choice ?? sentence.text;
    const gap = characters.slice(done, sentence.start).join("");
    const start = sentence.start + shift;
    edited.text += gap + text;
    edited.pieces.push({ sentence, gap, text, start, end: start + length(text) });
    for (const link of text === sentence.text ? links : []) {
      if (link.target[0] < sentence.start || link.target[1] > sentence.end) continue;
      edited.alignment.push({ ...link, target: link.target.map((offset) => offset + shift) });
    }
    shift += length(text) - length(sentence.text);
    done = sentence.end;
  }
  edited.rest = characters.slice(done).join("");
  edited.text += edited.rest;
  return edited;
}

const length = (text) => Array.from(text).length;
