// Translates the files of a folder with deepl-node, and prints what it saw as JSON.
const deepl = require('deepl-node');

// The client waits for five seconds between its questions.
const wait = setTimeout;
globalThis.setTimeout = (then, ms, ...rest) => wait(then, ms === 5000 ? 100 : ms, ...rest);

async function main(serverUrl, folder, translationMemory) {
  process.chdir(folder);
  const client = (key) => new deepl.DeepLClient(key, { serverUrl, maxRetries: 0, minTimeout: 120000 });
  const entries = new deepl.GlossaryEntries({ entries: { house: 'Palast' } });
  const glossary = await client('ann').createGlossary('Terms', 'en', 'de', entries);
  const translate = (key, name, options) =>
    client(key).translateDocument(name, `${key}-${name}`, 'en', 'de', options).then(
      (status) => status.billedCharacters,
      (error) => error.message,
    );
  const [billed, broken, picture, stranger] = await Promise.all([
    translate('ann', 'grüße.md', { glossary, translationMemory }),
    translate('ann', 'broken.json'),
    translate('ann', 'photo.png'),
    translate('eve', 'grüße.md'),
  ]);
  console.log(JSON.stringify({ billed, broken, picture, stranger }));
}

main(...process.argv.slice(2));
