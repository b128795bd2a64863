// The study: its features, their compounds and their areas.
const LEVELS = { 1: "confirmed by a standard", "2a": "library match", 3: "tentative structure or class", 4: "formula", 5: "mass only" };
const NO_CLASS = "No credible class";

const features = data.features.rows.map((row, index) => {
  const feature = Object.fromEntries(data.features.columns.map((name, column) => [name, row[column]]));
  return Object.assign(feature, {
    index,
    broadClass: feature.superclass || feature.class || NO_CLASS,
    kinds: feature.warnings.map(([kind]) => kind),
  });
});
const featureById = new Map(features.map((feature) => [feature.feature_id, feature]));
const featuresByCompound = groupBy(features, (feature) => feature.compound_id);
const ionsOf = (feature) => featuresByCompound.get(feature.compound_id);
// A very large study may have its main ion beyond the features that the page shows.
const mainIonOf = (feature) => featureById.get(feature.compound_id) ?? ionsOf(feature)[0];
const answerOf = (feature) => feature.name || joined(feature.formula && chemical(feature.formula), feature.class);
const warningsOf = (feature) => feature.warnings.map(([, text]) => text).join("; ");
const detailOf = async (feature) => data.details[feature.index] && unpack(data.details[feature.index]);

const areaBlocks = [];
async function areasOf(feature) {
  if (!data.samples.length) return [];
  const block = Math.floor(feature.index / data.areas_per_block);
  return (await (areaBlocks[block] ??= unpack(data.areas[block])))[feature.index % data.areas_per_block];
}

