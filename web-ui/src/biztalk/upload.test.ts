import { expect, test } from 'vitest';
import { withSecrets } from './upload';

test('a secret goes in as it was typed, and only where the commands would put it', () => {
  const document = {
    application: 'A',
    description: '${KEY}',
    authentications: { Ftp: { type: 'basic', password: '${KEY}' } },
  };
  expect(withSecrets(document, { KEY: '$& "${KEY}"' })).toEqual({
    ...document,
    authentications: { Ftp: { type: 'basic', password: '$& "${KEY}"' } },
  });
});
