import { useEffect } from "preact/hooks";

export function useTitle(title: string | undefined) {
  useEffect(() => {
    document.title = title ? `${title} · borescope` : "borescope";
  }, [title]);
}
