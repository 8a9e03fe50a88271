import { useState } from "preact/hooks";
import { answer, api, type Probe } from "../api/client";
import { Events } from "./Events";

/** Opens and closes the list of who placed, changed and read a probe. */
export function useHistory(probe: Probe) {
  const [open, setOpen] = useState(false);
  const toggle = (
    <button type="button" class="link" aria-expanded={open} onClick={() => setOpen(!open)}>
      history
    </button>
  );
  const list = open && (
    <section class="history" aria-label="History">
      <Events
        view={`${probe.id} ${probe.revision} ${probe.expires_at} ${probe.paused}`}
        load={(query, signal) =>
          answer(api.GET("/probes/{id}/history", { params: { path: { id: probe.id }, query }, signal }))
        }
      />
    </section>
  );
  return { toggle, list };
}
