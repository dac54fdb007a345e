import { expect, test } from 'vitest';
import { jsonValues } from './sampleValues';

test('paths follow the way XPath reads JSON', () => {
  const found = (sample: string) => jsonValues(sample).map(({ name, path }) => `${name} ${path}`);
  expect(
    found('{"order_id": 1, "lines": [{"sku": "A"}, {"sku": "B"}], "grid": [[1]], "ship to": [{"1st": 2}]}'),
  ).toEqual(['OrderId /order_id', 'Sku /lines/sku', 'Grid /grid/item', 'Value1st $["ship to"][*]["1st"]']);
  expect(found('[{"id": 1}]')).toEqual(['Id /item/id']);
});
