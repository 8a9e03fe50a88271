import { useEffect } from "preact/hooks";
import { Audit } from "./admin/Audit";
import { Tokens } from "./admin/Tokens";
import { caller } from "./api/client";
import { finishRemoving, Removals } from "./edit/remove";
import { forgetAllEdits } from "./edit/unsent";
import { openPalette, Palette, shortcut } from "./find/Palette";
import icon from "./icon.svg";
import { Agents } from "./pages/Agents";
import { CommandLogin } from "./pages/CommandLogin";
import { Probes } from "./pages/Probes";
import { Services } from "./pages/Services";
import { SignIn } from "./pages/SignIn";
import { Workspace } from "./pages/Workspace";
import { route } from "./routes";
import { connected, heardAt, watchConnection } from "./state/connection";
import { isLive, probes, watchFleet } from "./state/fleet";
import { hiddenNamespace } from "./state/scope";
import { mayProbe, signOut } from "./state/session";
import { switchTheme, theme } from "./state/theme";
import { Icon, IconButton } from "./ui/Icon";
import { Menu } from "./ui/Menu";
import { Empty } from "./ui/Notice";
import { complain, Toast } from "./ui/Toast";

const pages = {
  services: Services,
  probes: Probes,
  agents: Agents,
  audit: Audit,
  tokens: Tokens,
  command: CommandLogin,
  workspace: Workspace,
  unknown: Unknown,
};

export function App() {
  if (caller.value === undefined) return null;
  return caller.value ? <SignedIn /> : <SignIn />;
}

function SignedIn() {
  useEffect(watchFleet, []);
  useEffect(watchConnection, []);
  const { page, service } = route.value;
  const Page = (page === "services" || service) && hiddenNamespace.value ? HiddenNamespace : pages[page];
  return (
    <>
      <TopBar />
      <main class={connected.value ? "" : "stale"}>
        <Page />
      </main>
      <Palette />
      <Toast>
        <Removals />
      </Toast>
    </>
  );
}

function TopBar() {
  const { page, service } = route.value;
  const section = page === "workspace" ? (service ? "services" : "probes") : page;
  const current = (name: string) => (section === name ? "page" : undefined);
  const live = [...(probes.value?.values() ?? [])].filter(isLive).length;
  return (
    <header class="top">
      <a class="brand" href="/">
        <img src={icon} alt="" />
        borescope
      </a>
      <nav aria-label="Sections">
        <a href="/" aria-current={current("services")}>
          Services
        </a>
        <a href="/probes" aria-current={current("probes")}>
          Probes {live > 0 && <span class="tally">{live}</span>}
        </a>
        <a href="/agents" aria-current={current("agents")}>
          Agents
        </a>
        {caller.value?.role === "admin" && (
          <>
            <a href="/audit" aria-current={current("audit")}>
              Audit
            </a>
            <a href="/tokens" aria-current={current("tokens")}>
              Tokens
            </a>
          </>
        )}
      </nav>
      <button type="button" class="find" onClick={openPalette}>
        <Icon name="search" />
        <span>Find a function or file</span>
        <kbd>{shortcut}</kbd>
      </button>
      <span role="status">
        {!connected.value && (
          <span class="state failed">
            Reconnecting…<span class="wide"> as of {new Date(heardAt.value).toLocaleTimeString("en-GB")}</span>
          </span>
        )}
      </span>
      {!mayProbe.value && <span class="tag">read-only</span>}
      <IconButton
        icon="theme"
        label={`Switch to the ${theme.value === "dark" ? "light" : "dark"} theme`}
        onClick={switchTheme}
      />
      <Menu
        label={`Signed in as ${caller.value?.name}`}
        face={
          <>
            <span class="clip who">{caller.value?.name}</span>
            <Icon name="down" />
          </>
        }
        items={[{ label: "Sign out", run: () => finishRemoving().then(signOut).then(forgetAllEdits, complain) }]}
      />
    </header>
  );
}

function HiddenNamespace() {
  return (
    <Empty title={`Your token does not see the namespace ${hiddenNamespace.value}`}>
      See <a href="/">what it does see</a>.
    </Empty>
  );
}

function Unknown() {
  return (
    <Empty title="There is no page here">
      Check the link, or start from <a href="/">the services</a>.
    </Empty>
  );
}
