// The present values of expressions over a service's package variables, with the processes that differ set apart.
import { useMemo, useState } from "preact/hooks";
import { answer, api, type EvalRequest, type Evaluation, everyPage, Problem } from "../api/client";
import { useResource } from "../api/resource";
import { completer } from "../edit/complete";
import { ExpressionField } from "../edit/ExpressionField";
import { count } from "../format";
import { download } from "../read/export";
import { preview } from "../read/preview";
import { type Actions, ValueTree } from "../read/ValueTree";
import { amended, go, query } from "../routes";
import { IconButton } from "../ui/Icon";
import { Empty, Notice } from "../ui/Notice";
import { complain } from "../ui/Toast";
import { useTitle } from "../ui/title";
import { processKey, processLabel } from "./groups";
import { Head, some } from "./Head";
import { scopeInAddress, take, useLooks } from "./looks";

const ask = (body: EvalRequest) => answer(api.POST("/eval", { body }));

export function Variables({ service, build }: { service: string; build: string }) {
  const expressions = query.value.getAll("e");
  const questionOf = (list: string[]) => ({ ...scopeInAddress(service), expressions: list });
  const looks = useLooks(expressions.length > 0 && questionOf(expressions), ask);
  const [typed, setTyped] = useState("");
  const [problem, setProblem] = useState<Problem>();
  const complete = useMemo(() => completer(build, { target: { service } }, "entry"), [build, service]);
  const { now, before } = looks;
  useTitle(`Variables of ${service}`);

  /** An expression joins the address only once it has been answered, so that a mistake loses none of the others. */
  async function add(expression: string): Promise<Problem | undefined> {
    const list = [expression, ...expressions.filter((other) => other !== expression)];
    const refused = await take(questionOf(list), ask);
    if (!refused) go(amended({ e: list }));
    return refused;
  }
  const addOrComplain = (expression: string) => add(expression).then((refused) => refused && complain(refused));

  async function submit() {
    if (!typed.trim()) return;
    const refused = await add(typed.trim());
    setProblem(refused && new Problem({ ...refused, detail: refused.message, field: "expression" }));
    if (!refused) setTyped("");
  }

  const actions: Actions = ({ node: { expression }, cut, tabIndex }) => ({
    link: cut && expression && !expressions.includes(expression) && (
      <button type="button" class="link" tabIndex={tabIndex} onClick={() => addOrComplain(expression)}>
        Evaluate this path
      </button>
    ),
  });

  return (
    <div class="workspace look">
      <div class="side">
        <Head
          service={service}
          looks={looks}
          onLook={expressions.length > 0 ? () => take(questionOf(expressions), ask) : undefined}
        >
          {now && (
            <button
              type="button"
              class="quiet"
              onClick={() => download(`variables-${service}.json`, "application/json", JSON.stringify(now))}
            >
              Export
            </button>
          )}
        </Head>
        <div class="asking">
          <ExpressionField
            name="expression"
            label="Expression"
            placeholder="len(pool.queue), and press Enter"
            takesFocus
            value={typed}
            onChange={(text) => {
              setTyped(text);
              setProblem(undefined);
            }}
            onSubmit={submit}
            complete={complete}
            problem={problem}
            readOnly={false}
          />
        </div>
        <Names build={build} search={typed} onPick={addOrComplain} />
      </div>
      <div class="code-side">
        <div class="pane scrolls">
          {expressions.length === 0 && (
            <Empty title="Read a package variable, now">
              Pick one, or type an expression. It needs no hit, attaches nothing and stops nothing.
            </Empty>
          )}
          {expressions.map((expression, index) => (
            <section key={expression} class="answers" aria-label={expression}>
              <div class="bar">
                <h2 class="mono grow clip">{expression}</h2>
                <IconButton
                  icon="close"
                  label={`Remove ${expression}`}
                  onClick={() => go(amended({ e: expressions.toSpliced(index, 1) }))}
                />
              </div>
              {now && <Answers now={now} before={before} index={index} actions={actions} />}
            </section>
          ))}
        </div>
      </div>
    </div>
  );
}

/** A counter differs in every process of a large fleet. */
const mostAnswers = 50;

function Answers(props: { now: Evaluation; before?: Evaluation; index: number; actions: Actions }) {
  const { now, before, index } = props;
  const { expression = "", groups = [] } = now.answers[index] ?? {};
  const asked = now.items.length + now.missing.length;
  const root = /^[\p{L}\p{N}_.]+$/u.test(expression) ? expression : `(${expression})`;
  return (
    <>
      {groups.slice(0, mostAnswers).map((group, rank) => {
        const items = group.flatMap((at) => now.items[at] ?? []);
        const [first] = items;
        const value = first?.values[index];
        if (!value) return null;
        const earlier = before?.items.find((item) => processKey(item) === processKey(first))?.values[index];
        const changed = earlier && preview(earlier, 40_000) !== preview(value, 40_000);
        const names = some(items.map(processLabel));
        const share = items.length === asked ? `All ${count(asked)}` : `${count(items.length)} of ${count(asked)}`;
        const nodes = [{ label: expression, path: expression, expression: root, value }];
        return (
          <div key={rank} class={rank > 0 && group.length < (groups[0]?.length ?? 0) ? "answer odd" : "answer"}>
            <ValueTree
              groups={[{ title: asked === 1 ? names : `${share} processes: ${names}`, nodes }]}
              actions={props.actions}
            />
            {changed && (
              <p class="was muted clip">
                At the look before{items.length > 1 && `, in ${processLabel(first)}`}:{" "}
                <span class="mono">{preview(earlier, 200)}</span>
              </p>
            )}
          </div>
        );
      })}
      {groups.length > mostAnswers && (
        <Notice>The export has {count(groups.length - mostAnswers)} more answers.</Notice>
      )}
    </>
  );
}

const mostNames = 200;

/** The program's own package variables, narrowed by what is being typed. */
function Names({ build, search, onPick }: { build: string; search: string; onPick: (name: string) => void }) {
  const { data, problem } = useResource(build, (_, signal) =>
    everyPage((page) => api.GET("/builds/{build}/variables", { params: { path: { build }, query: page }, signal })),
  );
  const found = data?.filter(({ name }) => name.toLowerCase().includes(search.trim().toLowerCase())) ?? [];
  // Sentinel errors are many, and never change.
  found.sort((a, b) => Number(a.type === "error") - Number(b.type === "error"));
  return (
    <section class="names scrolls grow" aria-label="Package variables">
      {problem && <Notice>{problem.message}</Notice>}
      {found.length > 0 && <p class="group-title">Package variables</p>}
      {found.slice(0, mostNames).map(({ name, type, unavailable }) => (
        <button
          key={name}
          type="button"
          class="quiet"
          disabled={!!unavailable}
          title={unavailable?.reason}
          onClick={() => onPick(name)}
        >
          <span class="mono clip">{name}</span>
          <span class="muted mono clip">{unavailable?.code ?? type}</span>
        </button>
      ))}
      {found.length > mostNames && (
        <p class="group-title">Type to narrow the other {count(found.length - mostNames)}.</p>
      )}
    </section>
  );
}
