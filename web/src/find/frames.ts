const mostFrames = 20;

/** slog's JSON gives the line apart from its file. */
const lineApart = /\.go\\?",\s*\\?"line\\?":\s*(\d+)/g;

/** What stands round a path in a log line, in JSON, or in a stack trace that JSON has escaped. */
const between = /\\n\\t|\\n(?=\/)|\\?["'`]|[\s=,;|()[\]{}<>]/;

/** The first FILE:LINE places in pasted text. */
export function framesOf(text: string): string[] {
  const words = text.replace(lineApart, ".go:$1").replaceAll("\\/", "/").split(between);
  const frames = words.flatMap((word) => /^(?:\w{2,}:(?!\/\/))*(.+?\.go:\d+)/.exec(word)?.[1] ?? []);
  return [...new Set(frames)].slice(0, mostFrames);
}
