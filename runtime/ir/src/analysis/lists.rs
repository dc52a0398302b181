//! A list for each block, all in one array, since analyses are made too often to allocate each.

use crate::BlockId;

pub struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Lists<T> {
    /// Each block's items keep their order.
    pub fn new(blocks: usize, pairs: &[(BlockId, T)]) -> Lists<T> {
        let mut starts = vec![0; blocks + 1];
        pairs.iter().for_each(|pair| starts[pair.0.index()] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut items: Vec<T> = pairs.iter().map(|pair| pair.1).collect();
        for &(block, item) in pairs.iter().rev() {
            starts[block.index()] -= 1;
            items[starts[block.index()] as usize] = item;
        }
        Lists { starts, items }
    }

    pub fn blocks(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn of(&self, block: BlockId) -> &[T] {
        &self.items[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}
