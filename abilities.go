package infer

import "context"

// HasChatTemplate reports whether a model can take a conversation, without fetching its weights. Progress may be nil.
func HasChatTemplate(ctx context.Context, name string, progress func(Download)) (bool, error) {
	from, err := locate(ctx, name, progress, false)
	if err != nil {
		return false, err
	}
	template, err := from.Template()
	return template != nil, err
}

// MayThink reports whether the answer to a request can start with a thought, which a limit on tokens must allow for.
func (m *Model) MayThink(ctx context.Context, r Request) (bool, error) {
	p, err := m.prompt(ctx, r)
	return p.form.MayThink(), err
}
