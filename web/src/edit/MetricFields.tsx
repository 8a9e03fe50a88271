import type { Draft } from "./draft";
import { ExpressionField, type Shared } from "./ExpressionField";

interface Props {
  metric: NonNullable<Draft["metric"]>;
  field: Shared;
  edit: (changes: Partial<Draft>) => void;
}

export function MetricFields({ metric, field, edit }: Props) {
  const input = (name: keyof typeof metric, label: string, placeholder: string) => (
    <ExpressionField
      {...field}
      name={`metric.${name}`}
      label={label}
      placeholder={placeholder}
      value={metric[name] ?? ""}
      onChange={(text) => edit({ metric: { ...metric, [name]: name === "name" ? text : text || undefined } })}
    />
  );
  return (
    <>
      {input("name", "Name", "Its name in Prometheus")}
      {input("value", "Value", "Empty counts hits; an integer or duration() gives a histogram")}
      {input("by", "Split by", "An expression with few values")}
    </>
  );
}
