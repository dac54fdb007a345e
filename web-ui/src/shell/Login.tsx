import { Button, Divider, PasswordInput, Stack, TextInput } from '@mantine/core';
import { useDocumentTitle } from '@mantine/hooks';
import { useMutation, useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { api, data } from '../api/client';
import { Failure } from '../ui/Notice';

const LEFT_AT = 'left for the provider at';

/** The provider sends everyone back to the Dashboard. This goes on to the page that was asked for. */
export function returnFromProvider() {
  const address = sessionStorage.getItem(LEFT_AT);
  sessionStorage.removeItem(LEFT_AT);
  if (address && location.pathname === '/') history.replaceState(null, '', location.origin + address);
}

export function LoginPage() {
  useDocumentTitle('Log in · Wharf');
  return (
    <main className="login">
      <img src="/icon.svg" alt="" width={44} height={44} />
      <h1>Log in to Wharf</h1>
      <div className="card padded">
        <LoginForm />
      </div>
      <p className="dim">
        The first start prints the password of <code>admin</code>.<br />
        <code>wharf reset-password</code> makes a new one.
      </p>
    </main>
  );
}

export function LoginForm() {
  const [username, setUsername] = useState('');
  const [password, setPassword] = useState('');
  const { oidc, oidc_refusal } =
    useQuery({ queryKey: ['methods'], queryFn: () => data(api.GET('/auth/methods')) }).data ?? {};
  const logIn = useMutation({
    mutationFn: () => api.POST('/auth/login', { body: { username, password } }),
    meta: { showsError: true },
  });
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        logIn.mutate();
      }}
    >
      <Stack>
        <TextInput
          label="User name"
          autoComplete="username"
          autoFocus
          required
          withAsterisk={false}
          value={username}
          onChange={(event) => setUsername(event.target.value)}
        />
        <PasswordInput
          label="Password"
          autoComplete="current-password"
          required
          withAsterisk={false}
          value={password}
          onChange={(event) => setPassword(event.target.value)}
        />
        <Failure error={logIn.error} />
        <Button type="submit" loading={logIn.isPending}>
          Log in
        </Button>
        {oidc && (
          <>
            <Divider label="or" />
            {oidc_refusal && <Failure error={new Error(oidc_refusal)} />}
            <Button
              component="a"
              href="/auth/oidc"
              variant="default"
              onClick={() => sessionStorage.setItem(LEFT_AT, location.pathname + location.search)}
            >
              Log in with {oidc}
            </Button>
          </>
        )}
      </Stack>
    </form>
  );
}
