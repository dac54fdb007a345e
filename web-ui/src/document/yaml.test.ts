import { expect, test } from 'vitest';
import { readApplicationFile, writeApplicationFile } from './yaml';

const constants = (text: string) => readApplicationFile(`application: A\nconstants: ${text}`).constants;

test('only what is written as JSON would write it is a number or a boolean', () => {
  expect(constants('{ a: 1.10, b: 085, c: NO, d: True, e: 12345678901234567890, f: 1.5, g: true, h: .inf }')).toEqual({
    a: '1.10',
    b: '085',
    c: 'NO',
    d: 'True',
    e: '12345678901234567890',
    f: 1.5,
    g: true,
    h: '.inf',
  });
});

test('a placeholder is refused, and an escaped one comes back as it went', () => {
  expect(() => constants('{ a: "${KEY}" }')).toThrow('${KEY}');
  const document = { application: 'A', constants: { a: '${KEY}', b: '085' } };
  expect(readApplicationFile(writeApplicationFile(document))).toEqual(document);
});

test('a file of another kind is told apart from a broken one', () => {
  expect(() => readApplicationFile('- one')).toThrow('not an Application');
  expect(() => readApplicationFile('application: A\nports: {')).toThrow('line 2');
});
