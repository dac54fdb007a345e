import { spawn, type ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parse } from 'yaml';
import type { Application } from '../../src/document/types';

const BINARY = resolve(process.env.WHARF_BIN ?? join(import.meta.dirname, '../../../target/debug/wharf'));

/** A real `wharf`, with its own folder and ports. */
export class Server {
  url = '';
  httpUrl = '';
  password: string = randomUUID();
  private readonly token = randomUUID();
  private process?: ChildProcess;
  private folder = '';

  async start(command: 'serve' | 'demo', more: { config?: string; env?: Record<string, string> } = {}) {
    this.folder ||= await mkdtemp(join(tmpdir(), 'wharf-browser-'));
    const env = {
      ...process.env,
      ...more.env,
      WHARF_ADMIN_TOKEN: this.token,
      ...(command === 'serve' && { WHARF_ADMIN_PASSWORD: this.password }),
    };
    if (more.config) await writeFile(join(this.folder, 'wharf.toml'), more.config);
    // After a restart it is where it was.
    const admin = this.url ? new URL(this.url).host : '127.0.0.1:0';
    const config = more.config ? ['--config', 'wharf.toml'] : [];
    const child = spawn(BINARY, [command, '--admin-listen', admin, '--http-listen', '127.0.0.1:0', ...config], {
      cwd: this.folder,
      env,
    });
    this.process = child;
    const ready =
      command === 'serve'
        ? /is on (?<url>\S+), and HTTP ports are on (?<http>\S+)\s/
        : /Open (?<url>\S+) .* password (?<password>\S+) [^]*curl (?<http>\S+)\/orders/;
    const said = await new Promise<Record<string, string>>((started, failed) => {
      let output = '';
      const read = (chunk: Buffer) => {
        output += chunk.toString();
        const found = ready.exec(output)?.groups;
        if (found) started(found);
      };
      child.stdout.on('data', read);
      child.stderr.on('data', read);
      child.on('error', failed).on('exit', () => failed(new Error(`wharf ended: ${output}`)));
    });
    Object.assign(this, { url: said.url, httpUrl: said.http, password: said.password ?? this.password });
  }

  async stop() {
    if (this.process?.exitCode === null && this.process.kill()) await once(this.process, 'exit');
  }

  async remove() {
    await this.stop();
    await rm(this.folder, { recursive: true, force: true });
  }

  async api<T>(method: string, path: string, body?: unknown): Promise<T> {
    const headers = { Authorization: `Bearer ${this.token}`, 'Content-Type': 'application/json' };
    const response = await fetch(`${this.url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
    return JSON.parse(text || 'null') as T;
  }

  async apply(yaml: string) {
    const document = parse(yaml) as Application;
    await this.api('PUT', `/applications/${encodeURIComponent(document.application)}`, document);
  }

  document = (name = 'Shop') => this.api<Application>('GET', `/applications/${encodeURIComponent(name)}`);

  /** Sends a message to an HTTP receive port, and returns the answer. */
  async post(path: string, body: string): Promise<string> {
    return (
      await fetch(this.httpUrl + path, { method: 'POST', body, headers: { 'Content-Type': 'application/json' } })
    ).text();
  }

  /** What a file send port has written, or undefined. */
  file = (name: string) => readFile(join(this.folder, 'files', name), 'utf8').catch(() => undefined);
}
