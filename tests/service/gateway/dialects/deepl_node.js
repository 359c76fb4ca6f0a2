// Takes a glossary through its life with deepl-node, and prints what it saw as JSON.
const deepl = require('deepl-node');

async function main(serverUrl) {
  const client = new deepl.DeepLClient('any', { serverUrl, maxRetries: 0, minTimeout: 120000 });
  const dictionary = (targetLangCode, entries) => ({
    sourceLangCode: 'en',
    targetLangCode,
    entries: new deepl.GlossaryEntries({ entries }),
  });
  const glossary = await client.createMultilingualGlossary('Both', [
    dictionary('de', { house: 'Palast' }),
    dictionary('fr', { 'R&D + 100%': 'château' }),
  ]);
  const terms = async (target, of = glossary) =>
    (await client.getMultilingualGlossaryDictionaryEntries(of, 'en', target)).entries.entries();
  const seen = { created: [await terms('de'), await terms('fr')] };

  await client.updateMultilingualGlossaryDictionary(glossary, dictionary('de', { cat: 'Kater' }));
  await client.updateMultilingualGlossaryDictionaryFromCsv(glossary, 'en', 'de', '"a, b",c');
  seen.updated = await terms('de');
  await client.replaceMultilingualGlossaryDictionary(glossary, dictionary('fr', { cat: 'chat' }));
  seen.replaced = await terms('fr');
  seen.renamed = (await client.updateMultilingualGlossaryName(glossary, 'Bâtiments')).name;
  seen.text = (await client.translateText('The house is small.', 'en', 'de', { glossary })).text;

  const csv = await client.createMultilingualGlossaryFromCsv('CSV', 'en', 'ro', 'house,casă');
  seen.csv = await terms('ro', csv);
  await client.deleteMultilingualGlossary(csv);
  await client.deleteMultilingualGlossaryDictionary(glossary, 'en', 'fr');
  seen.left = (await client.listMultilingualGlossaries()).map((one) => one.dictionaries);
  console.log(JSON.stringify(seen));
}

main(process.argv[2]);
