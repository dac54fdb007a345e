import { createContext, use, useEffect } from 'react';
import { pointer, type Path } from '../document/json';
import type { Application, Json } from '../document/types';

/** What fields read and write. Paths start at the thing being edited. */
export interface Form {
  /** The whole Application, with the edits in it. */
  document: Application;
  /** The name that the edited thing has in `document`. */
  name: string;
  readOnly: boolean;
  /** Whether the server would accept `document`. */
  valid: boolean;
  get: (path: Path) => Json | undefined;
  saved: (path: Path) => Json | undefined;
  set: (path: Path, value: Json | undefined) => void;
  /** With `below`, also those of the values inside it. */
  problems: (path: Path, below?: boolean) => string[];
  /** Holds back the save for something that was typed and cannot be put in the document. */
  hold: (pointer: string, message: string | undefined) => void;
}

export const FormContext = createContext<Form | null>(null);
export const useForm = () => use(FormContext)!;

export function useHold(path: Path, message: string | undefined) {
  const [{ hold }, at] = [useForm(), pointer(path)];
  useEffect(() => {
    if (!message) return;
    hold(at, message);
    return () => hold(at, undefined);
  }, [hold, at, message]);
}
