export const add = (userId: string, body: string) => db.from('notes').insert({ author_id: userId, body })
