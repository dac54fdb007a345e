import { expect, test } from 'vitest';
import { pretty } from './pretty';

test('JSON keeps its digits and the spaces in its strings', () => {
  expect(pretty('{"a, b: \\"":[1.10,12345678901234567890],"c":{}}')).toBe(
    '{\n  "a, b: \\"": [\n    1.10,\n    12345678901234567890\n  ],\n  "c": {}\n}',
  );
});

test('XML keeps its text', () => {
  expect(pretty('<a x="1>2"><b> </b><c>one <i>two</i></c><d/><e><![CDATA[<f><g>]]></e></a>')).toBe(
    '<a x="1>2">\n  <b> </b>\n  <c>one <i>two</i>\n  </c>\n  <d/>\n  <e><![CDATA[<f><g>]]></e>\n</a>',
  );
});

test('what is not JSON is left alone', () => {
  expect(pretty('{"a": 1,, }')).toBe('{"a": 1,, }');
});

test('deep nesting does not make the result grow by its square', () => {
  expect(pretty('<a>'.repeat(20_000)).length).toBeLessThan(20_000 * 100);
});

test('the start of a body is formatted, also if it ends inside a string', () => {
  expect(pretty('{"a":[1,"b, c', true)).toBe('{\n  "a": [\n    1,\n    "b, c');
});
