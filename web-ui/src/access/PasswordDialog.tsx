import { PasswordInput } from '@mantine/core';
import { useState } from 'react';
import { api } from '../api/client';
import { announce, Dialog } from '../ui/Dialog';

export function PasswordDialog({ onClose }: { onClose: () => void }) {
  const [body, setBody] = useState({ current: '', new: '' });
  return (
    <Dialog
      title="Change password"
      verb="Change"
      action={() => api.PUT('/api/v1/session/password', { body })}
      onDone={() => announce('Your password is changed.')}
      onClose={onClose}
    >
      <PasswordInput
        label="Current password"
        data-autofocus
        autoComplete="current-password"
        value={body.current}
        onChange={(event) => setBody({ ...body, current: event.target.value })}
      />
      <PasswordInput
        label="New password"
        description="Your other sessions end."
        autoComplete="new-password"
        value={body.new}
        onChange={(event) => setBody({ ...body, new: event.target.value })}
      />
    </Dialog>
  );
}
